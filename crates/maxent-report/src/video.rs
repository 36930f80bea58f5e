//! The video on a run's page.

use std::{io, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use maxent_core::write_atomically;
use serde::{Deserialize, Serialize};

use crate::error::{ReportError, Result, read_text};
use crate::format::escape;

/// The name of the [`Video`] in a run directory.
pub const VIDEO_FILE: &str = "video.json";

/// A video, in the form in which a page holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Video {
    /// What it shows.
    pub caption: String,
    media_type: String,
    base64: String,
}

impl Video {
    /// From the bytes of a file of this type, such as `video/mp4`.
    pub fn new(caption: String, media_type: &str, bytes: &[u8]) -> Self {
        Self { caption, media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) }
    }

    /// Replaces the one in `dir`.
    pub fn save(&self, dir: impl AsRef<Path>) -> Result<()> {
        let path = dir.as_ref().join(VIDEO_FILE);
        write_atomically(&path, |out| serde_json::to_writer(out, self).map_err(io::Error::from))
            .map_err(ReportError::writing(&path))
    }

    pub(crate) fn load(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(VIDEO_FILE);
        let parse = |text: String| {
            serde_json::from_str(&text).map_err(|error| ReportError::contents(&path, error))
        };
        path.exists().then(|| parse(read_text(&path)?)).transpose()
    }

    pub(crate) fn html(&self) -> String {
        let source = escape(&format!("data:{};base64,{}", self.media_type, self.base64));
        if self.media_type.starts_with("image/") {
            format!(r#"<img class="video" alt="The policy in motion" src="{source}">"#)
        } else {
            format!(r#"<video class="video" controls autoplay loop muted src="{source}"></video>"#)
        }
    }
}
