//! The user's look at a changed screen.

use super::{
    ids::StepId,
    part::{Failure, Gate},
    refusal::Refusal,
    text,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Screenshot {
    pub step: StepId,
    /// In the step's folder of artifacts.
    pub name: String,
    pub path: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remark {
    /// A screenshot's name.
    pub image: String,
    /// In percent of the image's width and height, from its top left.
    pub x: f64,
    pub y: f64,
    pub text: String,
}

impl Screenshot {
    /// Only formats that cannot hold a script.
    pub fn media_type(name: &str) -> Option<&'static str> {
        match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "png" => Some("image/png"),
            "jpg" | "jpeg" => Some("image/jpeg"),
            "gif" => Some("image/gif"),
            "webp" => Some("image/webp"),
            _ => None,
        }
    }
}

/// Each remark in words, with its image and position.
pub fn describe(remarks: &[Remark], screenshots: &[Screenshot]) -> Result<String, Refusal> {
    let line = |Remark { image, x, y, text }: &Remark| {
        let known = || {
            format!("Name one of: {}", text::some_of(screenshots.iter().map(|shot| &shot.name), 20))
        };
        let shot = screenshots
            .iter()
            .find(|shot| shot.name == *image)
            .ok_or_else(|| Refusal::new(format!("There is no screenshot {image}"), known()))?;
        if !(0.0..=100.0).contains(x) || !(0.0..=100.0).contains(y) || text.trim().is_empty() {
            return Err(Refusal::new(
                "A remark needs words, and a position on its image",
                "Give x and y in percent, from 0 to 100",
            ));
        }
        Ok(format!(
            "- On {}, {x:.0}% from the left and {y:.0}% from the top: {}",
            shot.path.display(),
            text.trim()
        ))
    };
    if remarks.is_empty() {
        return Err(Refusal::new("There are no remarks", "Mark a spot, or accept the design"));
    }
    Ok(remarks.iter().map(line).collect::<Result<Vec<_>, _>>()?.join("\n"))
}

/// The user's taste is nobody's failure, so it counts against no requirement.
pub fn failure(remarks: &str) -> Failure {
    let detail = format!("The user has looked at the work, and asks for these changes:\n{remarks}");
    Failure {
        gate: Gate::User,
        against: Vec::new(),
        summary: "you asked for changes".into(),
        detail,
    }
}
