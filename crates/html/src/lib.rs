//! The HTML that the report and the daemon's page share. The templates escape whatever they are given.

pub mod findings;
pub mod map;
pub mod page;

mod adapters;
mod report;
mod routes;
mod scale;

use maud::{DOCTYPE, Markup, html};

pub use report::report;
pub use scale::{Grade, HEALTH, Scale};

pub const STYLE: &str = concat!(
    include_str!("../../../web/assets/page.css"),
    include_str!("../../../web/assets/map.css")
);

const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E\
    %3Ccircle cx='8' cy='8' r='6' fill='none' stroke='%232f6fde' stroke-width='3'/%3E%3C/svg%3E";

pub fn document(title: &str, head: Markup, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · ibscope" }
                link rel="icon" href=(ICON);
                (head)
            }
            body { (body) }
        }
    }
}
