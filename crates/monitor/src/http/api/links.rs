//! `/links` and `/link`.

use schema::api::{LinkDetail, Links};
use serde::Deserialize;

use super::shapes::{end_detail, link_status, listed_link};
use super::{Answer, Json, limited};
use crate::{Handle, Sort, ordered_ends};

#[derive(Deserialize)]
pub struct Ranked {
    #[serde(default)]
    sort: Sort,
    #[serde(default)]
    q: String,
    limit: Option<usize>,
}

pub fn ranked(daemon: &Handle, query: Ranked) -> Answer {
    let (view, limit) = (daemon.view(), limited(query.limit, 50)?);
    let (count, first) = view.ranked_links(query.sort, &query.q, limit);
    let links = first.iter().map(|link| listed_link(&view, link)).collect();
    Ok(Json::of(Links { at: view.at, count, links }))
}

#[derive(Deserialize)]
pub struct One {
    pub port: String,
}

pub fn one(daemon: &Handle, query: One) -> Answer {
    let view = daemon.view();
    let link = view.fabric().link(view.find_port(&query.port)?);
    let findings = super::findings::about(&view, link.ends());
    Ok(Json::of(LinkDetail {
        at: view.at,
        link: link_status(&view, &link),
        ends: ordered_ends(&link).map(|end| end_detail(&view, end)).collect(),
        findings,
    }))
}
