//! The page's files, built into the binary as they are written.

use axum::{
    Router,
    http::header::{CONTENT_TYPE, LINK},
    response::Html,
    routing::get,
};

macro_rules! built_in {
    ($($name:literal),* $(,)?) => { [$((concat!("/", $name), include_str!($name))),*] };
}

pub fn files() -> Router {
    let files = built_in![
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
    // Otherwise the browser learns of each module only from the one that imports it.
    let modules = files.iter().filter(|(path, _)| path.ends_with(".js"));
    let preloads: Vec<_> =
        modules.map(|(path, _)| format!("<.{path}>; rel=modulepreload")).collect();
    let index = get(([(LINK, preloads.join(", "))], Html(include_str!("index.html"))));
    files.into_iter().fold(Router::new().route("/", index), |router, (path, text)| {
        let kind = if path.ends_with(".js") { "text/javascript" } else { "text/css" };
        router.route(path, get(([(CONTENT_TYPE, kind)], text)))
    })
}
