//! Work that grows with its input gives the host a chance to cancel it.

use std::cell::Cell;

use credence_core::{
    canonical::write_string,
    interrupt,
    payload::{ClaimSet, Status},
};

thread_local! {
    static CHECKS: Cell<usize> = const { Cell::new(0) };
}

fn checks_during(work: impl FnOnce()) -> usize {
    interrupt::set_hook(|| CHECKS.set(CHECKS.get() + 1));
    CHECKS.set(0);
    work();
    CHECKS.get()
}

#[test]
fn escaping_one_long_string_can_be_cancelled() {
    let mut out = Vec::new();
    assert!(checks_during(|| write_string(&mut out, &vec![1; 1 << 20])) >= 16);
    assert_eq!(out.len(), 2 + (6 << 20));
}

#[test]
fn listing_the_sources_of_one_claim_can_be_cancelled() {
    let mut claims = ClaimSet::default();
    claims.add("a", ("s", "k"), Status::Assumed, b"1", true).unwrap();
    (0..10_000).for_each(|source| assert!(claims.link("a", &source.to_string()).unwrap()));
    assert!(checks_during(|| drop(claims.source_refs())) >= 10);
}
