//! The order of a payload's lists, in which no ref may come twice.

use super::Item;
use crate::{
    Error, Result,
    interrupt::{self, Cancellable},
    text::quoted,
};

pub(super) fn in_order<T: Item>(mut items: Vec<T>) -> Result<Vec<T>> {
    interrupt::sort_by(&mut items, |a, b| a.reference().cmp(b.reference()));
    let repeated = items.windows(2).cancellable().find(|pair| pair[0].reference() == pair[1].reference());
    match repeated {
        Some(pair) => Err(repeated_ref(T::NOUN, pair[0].reference())),
        None => Ok(items),
    }
}

pub(super) fn sorted_set(mut strings: Vec<String>) -> Vec<String> {
    interrupt::sort_by(&mut strings, Ord::cmp);
    strings.dedup();
    strings
}

pub(super) fn repeated_ref(noun: &str, reference: &str) -> Error {
    Error::Invalid(format!("{noun} ref {} is repeated", quoted(reference)))
}
