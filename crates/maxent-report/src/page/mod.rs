//! Whole documents: HTML pages that need no script or network, and a standalone picture.

mod comparison;
mod picture;
mod single;

pub use comparison::comparison_page;
pub use picture::learning_curves_svg;
pub use single::run_page;

use crate::draw::STYLE;
use crate::format::escape;

/// The size of a chart that has half of a page's width.
const WIDE: [f64; 2] = [500.0, 280.0];

/// A page. `title` and `lead` are text, and `body` is HTML.
fn document(title: &str, lead: &str, body: &str) -> String {
    let (title, lead, page_style) = (escape(title), escape(lead), include_str!("page.css"));
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · maxent</title>
<style>
{STYLE}{page_style}</style>
</head>
<body><main>
<h1>{title}</h1>
<p class="lead">{lead}</p>
{body}
</main></body>
</html>
"#
    )
}

/// A titled box, with `aside` beside the title. All three are HTML.
fn card(title: &str, aside: &str, body: &str) -> String {
    format!(
        "<figure class=\"card\"><header><h3>{title}</h3>\
         <div class=\"legend\">{aside}</div></header>{body}</figure>\n"
    )
}

fn note(text: &str) -> String {
    format!(r#"<p class="note">{}</p>"#, escape(text))
}
