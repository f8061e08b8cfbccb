//! One effective answer over time.

use super::{Answer, ClaimMoves, State};
use crate::Result;

/// Follows one group's answer through a series of states, reading only what changed at each step.
pub struct AnswerTrail<'a> {
    group: (&'a str, &'a str),
    previous: Option<State<'a>>,
    answer: Option<Answer>,
}

impl<'a> AnswerTrail<'a> {
    pub fn new(subject: &'a str, key: &'a str) -> Self {
        Self { group: (subject, key), previous: None, answer: None }
    }

    /// The answer in the latest state; None while the group has no claims.
    pub fn answer(&self) -> Option<&Answer> {
        self.answer.as_ref()
    }

    /// Moves on to the next state, and says whether the answer changed.
    pub fn advance(&mut self, state: State<'a>) -> Result<bool> {
        let mut moves = ClaimMoves::between(self.previous.replace(state), state)?.answers.into_iter();
        let moved = moves.find(|moved| (&*moved.subject, &*moved.key) == self.group);
        Ok(moved.map(|moved| self.answer = moved.to).is_some())
    }
}
