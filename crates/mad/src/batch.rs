//! Typed queries that are submitted together, and whose answers are wanted together.

use std::time::Duration;

use crate::wire::Attribute;
use crate::{Completion, Engine, Failure, Query};

#[derive(Debug)]
pub struct Answer<About, A> {
    /// What the caller gave with the query, to know it by.
    pub about: About,
    pub result: Result<A, Failure>,
    /// When it came, by the transport's clock.
    pub at: Duration,
}

#[derive(Debug)]
pub struct Batch<About, A> {
    first_id: u64,
    answers: Vec<Answer<About, A>>,
    outstanding: usize,
}

impl<About, A: Attribute> Batch<About, A> {
    pub fn submit(
        engine: &mut Engine,
        queries: impl IntoIterator<Item = (About, Query<A>)>,
    ) -> Self {
        let mut first_id = None;
        let answers = Vec::from_iter(queries.into_iter().map(|(about, query)| {
            let id = engine.submit(query);
            first_id.get_or_insert(id.0);
            Answer { about, result: Err(Failure::Timeout), at: Duration::ZERO }
        }));
        Self { first_id: first_id.unwrap_or(0), outstanding: answers.len(), answers }
    }

    /// Takes a completion of one of its own queries, and hands any other back.
    pub fn take(&mut self, completion: Completion) -> Option<Completion> {
        let place = completion.id.0.checked_sub(self.first_id);
        let Some(answer) = place.and_then(|place| self.answers.get_mut(place as usize)) else {
            return Some(completion);
        };
        answer.result = completion.result.map(|mad| mad.attribute());
        answer.at = completion.at;
        self.outstanding -= 1;
        None
    }

    pub fn is_done(&self) -> bool {
        self.outstanding == 0
    }

    /// In the order of the queries.
    pub fn into_answers(self) -> Vec<Answer<About, A>> {
        self.answers
    }
}
