//! `/links` and `/link`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::shapes::{EndBrief, EndInFull, LinkShape};
use super::{Answer, Json, limited};
use crate::{Handle, Sort};

#[derive(Deserialize)]
pub struct Ranked {
    #[serde(default)]
    sort: Sort,
    #[serde(default)]
    q: String,
    limit: Option<usize>,
}

pub fn ranked(daemon: &Handle, query: Ranked) -> Answer {
    #[derive(Serialize)]
    struct Report<'a> {
        at: Option<Timestamp>,
        count: usize,
        links: Vec<LinkShape<EndBrief<'a>>>,
    }

    let (view, limit) = (daemon.view(), limited(query.limit, 50)?);
    let (count, first) = view.ranked_links(query.sort, &query.q, limit);
    let links = first.iter().map(|link| LinkShape::of(&view, link, EndBrief::of)).collect();
    Ok(Json::of(Report { at: view.at, count, links }))
}

#[derive(Deserialize)]
pub struct One {
    pub port: String,
}

pub fn one(daemon: &Handle, query: One) -> Answer {
    #[derive(Serialize)]
    struct Report<'a> {
        at: Option<Timestamp>,
        #[serde(flatten)]
        link: LinkShape<EndInFull<'a>>,
        findings: Vec<schema::finding::DaemonFinding>,
    }

    let view = daemon.view();
    let link = view.fabric().link(view.find_port(&query.port)?);
    let findings = super::findings::about(&view, link.ends());
    Ok(Json::of(Report { at: view.at, link: LinkShape::of(&view, &link, EndInFull::of), findings }))
}
