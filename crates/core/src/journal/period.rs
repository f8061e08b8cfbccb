//! What happened between digests: which cases moved, and to which heads.

use std::ops::RangeInclusive;

use super::{Digest, Head};
use crate::interrupt::{self, Cancellable};

/// The heads at the start and at the end of a period, each list in the order of case id and `seq`.
pub struct Period {
    start: Vec<Head>,
    end: Vec<Head>,
    pub times: Times,
}

/// When a period's digests were taken, as far as they say.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Times {
    pub start: Option<String>,
    pub end: Option<String>,
    /// Whether the earlier digest, or each of the later ones, is of one case only, and so says nothing of the others.
    pub is_partial: bool,
}

impl Times {
    pub fn are_swapped(&self) -> bool {
        self.end.is_some() && self.start > self.end
    }
}

impl Period {
    /// Without `since`, the period starts before the first event. It ends at the latest head that any digest has.
    pub fn new(digests: Vec<Digest>, since: Option<Digest>) -> Self {
        let whole = || digests.iter().filter(|digest| digest.case_id.is_none());
        let times = Times {
            start: since.as_ref().and_then(|since| since.taken_at.clone()),
            end: whole().filter_map(|digest| digest.taken_at.clone()).max(),
            is_partial: whole().next().is_none() || since.as_ref().is_some_and(|since| since.case_id.is_some()),
        };
        Self { start: merged(since), end: merged(digests), times }
    }

    /// The `seq`s of the case's events that lie within the period.
    pub fn events_of(&self, case_id: &str) -> RangeInclusive<i64> {
        let start = of_case(&self.start, case_id).last().map_or(0, |head| head.seq);
        start.saturating_add(1)..=self.end_of(case_id).unwrap_or(0)
    }

    /// Each case's head at the end of the period, and whether it differs from its head at the start.
    pub fn cases(&self) -> impl Iterator<Item = (&Head, bool)> {
        latest(&self.end).map(|head| (head, of_case(&self.start, &head.case_id).last() != Some(head)))
    }

    pub fn moved(&self) -> impl Iterator<Item = &Head> {
        self.cases().filter_map(|(head, has_moved)| has_moved.then_some(head))
    }

    /// Each head at the start that is further on than the case is at the end, with the `seq` at the end if there is
    /// one. A journal never shrinks, so either history was destroyed or the digests do not belong together.
    pub fn shrunk(&self) -> impl Iterator<Item = (&Head, Option<i64>)> {
        let with_end = latest(&self.start).map(|head| (head, self.end_of(&head.case_id)));
        with_end.filter(|(head, end)| head.seq > end.unwrap_or(0))
    }

    /// The heads that the case's journal must have. There are none if no digest but the earlier one names the case.
    pub fn witnessed(&self, case_id: &str) -> Vec<Head> {
        match of_case(&self.end, case_id) {
            [] => Vec::new(),
            end => [of_case(&self.start, case_id), end].concat(),
        }
    }

    fn end_of(&self, case_id: &str) -> Option<i64> {
        of_case(&self.end, case_id).last().map(|head| head.seq)
    }
}

fn merged(digests: impl IntoIterator<Item = Digest>) -> Vec<Head> {
    let mut heads: Vec<Head> = digests.into_iter().flat_map(|digest| digest.heads).collect();
    heads.iter_mut().filter_map(|head| head.hash.as_mut()).for_each(|hash| hash.make_ascii_lowercase());
    interrupt::sort_by(&mut heads, |a, b| (&a.case_id, a.seq, &a.hash).cmp(&(&b.case_id, b.seq, &b.hash)));
    heads.dedup();
    heads
}

fn latest(heads: &[Head]) -> impl Iterator<Item = &Head> {
    heads.chunk_by(|a, b| a.case_id == b.case_id).cancellable().filter_map(<[Head]>::last)
}

fn of_case<'a>(heads: &'a [Head], case_id: &str) -> &'a [Head] {
    let from_first = &heads[heads.partition_point(|head| *head.case_id < *case_id)..];
    &from_first[..from_first.partition_point(|head| head.case_id == case_id)]
}
