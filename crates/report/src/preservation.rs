//! The legal holds under which a case is kept.

use credence_core::{
    bundle::Row,
    history::{Kept, Stamp},
    journal::{PreservationDetail, content::Preserved, kind},
    render::Line,
};

use crate::Listing;

pub struct Preservation {
    pub in_force: i64,
    /// Each start and end of a preservation since the case last had none. An end does not say which one it ended.
    pub events: Listing<(&'static str, Stamp, Kept<Line>)>,
}

/// How many preservations are in force after the row. None if the row neither starts nor ends one.
pub fn left_by(row: &Row) -> Option<i64> {
    let is_about_one = [kind::PRESERVED, kind::UNPRESERVED].contains(&&*row.entry.event);
    let detail = is_about_one.then(|| row.entry.detail.decode::<PreservationDetail>("detail").unwrap_or_default());
    detail.map(|detail| detail.left_by(&row.entry.event))
}

impl Preservation {
    /// None if the case is not preserved when its journal ends.
    pub fn of(rows: &[Row], most: usize) -> Option<Self> {
        let newest_first = rows.iter().rev().filter_map(|row| Some((row, left_by(row)?)));
        let run: Vec<_> = newest_first.take_while(|(_, left)| *left > 0).collect();
        let view = |(row, _): &(&Row, i64)| {
            let what = if row.entry.event == kind::PRESERVED { "Preserved" } else { "One ended" };
            (what, Stamp::of(&row.entry), row.event().read().map(|Preserved { reason }| Line::text(&reason)))
        };
        Some(Self { in_force: run.first()?.1, events: Listing::of(run.iter().rev(), most, view) })
    }
}
