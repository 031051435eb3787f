//! The page's files, built into the binary as they are written.

use axum::{Router, http::header::CONTENT_TYPE, routing::get};

macro_rules! built_in {
    ($($name:literal),* $(,)?) => { [$((concat!("/", $name), include_str!($name))),*] };
}

pub fn files() -> Router {
    let files = built_in![
        "index.html",
        "main.js",
        "world.js",
        "lib/connection.js",
        "lib/data.js",
        "lib/dom.js",
        "lib/format.js",
        "lib/icons.js",
        "style/base.css",
        "style/goal.css",
        "style/layout.css",
        "views/auto.js",
        "views/cards.js",
        "views/composer.js",
        "views/diff.js",
        "views/folder.js",
        "views/frame.js",
        "views/goal.js",
        "views/log.js",
        "views/overview.js",
        "views/plan.js",
        "views/proof.js",
        "views/proposals.js",
        "views/review.js",
        "views/schedules.js",
        "views/settings.js",
        "views/steps.js",
        "views/talk.js",
        "views/widgets.js",
    ];
    files.into_iter().fold(Router::new(), |router, (path, text)| {
        let (path, kind) = match path.rsplit('.').next() {
            Some("js") => (path, "text/javascript; charset=utf-8"),
            Some("css") => (path, "text/css; charset=utf-8"),
            _ => ("/", "text/html; charset=utf-8"),
        };
        router.route(path, get(([(CONTENT_TYPE, kind)], text)))
    })
}
