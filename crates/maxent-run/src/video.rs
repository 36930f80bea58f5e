//! Frames into a file that a browser plays, by way of ffmpeg.

use std::{
    ffi::OsString,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use maxent_core::Frame;

/// H.264 takes only even sides.
const MP4: &str = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -c:v h264 -preset veryfast -pix_fmt yuv420p -movflags +faststart";
const WEBM: &str = "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -pix_fmt yuv420p";
/// A palette for each frame, as one for all would keep every frame in memory.
const GIF: &str = "-vf split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1";
/// Each extension with its media type and ffmpeg's options.
const FORMATS: [(&str, &str, &str); 3] =
    [("mp4", "video/mp4", MP4), ("webm", "video/webm", WEBM), ("gif", "image/gif", GIF)];

/// It writes beside its file, and replaces that only once the video is whole.
pub struct Encoder {
    pub media_type: &'static str,
    options: String,
    path: PathBuf,
    staged: PathBuf,
    /// With the width and the height of its frames.
    ffmpeg: Option<(Child, [usize; 2])>,
}

impl Encoder {
    pub fn new(path: &Path) -> Result<Self> {
        let is_named = |format: &&(&str, _, _)| {
            path.extension().is_some_and(|found| found.eq_ignore_ascii_case(format.0))
        };
        let Some(&(format, media_type, options)) = FORMATS.iter().find(is_named) else {
            bail!("{} must end in .mp4, .webm or .gif", path.display());
        };
        let staged = path.with_added_extension("tmp");
        fs::File::create(&staged).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            media_type,
            options: format!("{options} -f {format}"),
            path: path.into(),
            staged,
            ffmpeg: None,
        })
    }

    pub fn add(&mut self, frame: &Frame) -> Result<()> {
        let &Frame { width, height, ref rgb, .. } = frame;
        let (ffmpeg, size) = match &mut self.ffmpeg {
            Some(running) => running,
            None => self.ffmpeg.insert((self.start(frame)?, [width, height])),
        };
        ensure!(
            *size == [width, height] && rgb.len() == 3 * width * height,
            "the task rendered {} bytes as {width} × {height}; every frame needs 3 for each of {} × {} pixels",
            rgb.len(),
            size[0],
            size[1]
        );
        let sent = ffmpeg.stdin.as_mut().expect("it was piped").write_all(rgb);
        // It has quit, and says why.
        sent.or_else(|cause| self.wait().and(Err(cause.into())))
    }

    pub fn finish(mut self) -> Result<()> {
        self.wait()?;
        fs::rename(&self.staged, &self.path)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn start(&self, Frame { width, height, per_second, .. }: &Frame) -> Result<Child> {
        let input = format!(
            "-loglevel error -y -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {per_second} -i pipe:0"
        );
        // With its protocol, a name is never read as an option or an address.
        let output = OsString::from_iter(["file:".as_ref(), self.staged.as_os_str()]);
        let mut command = Command::new("ffmpeg");
        command.args(input.split(' ').chain(self.options.split(' '))).arg(output);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().context(
            "a video needs ffmpeg; install it, as by `apt install ffmpeg`, `brew install ffmpeg` or from conda-forge",
        )
    }

    fn wait(&mut self) -> Result<()> {
        let Some((ffmpeg, _)) = self.ffmpeg.take() else { return Ok(()) };
        let output = ffmpeg.wait_with_output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "ffmpeg failed ({}): {}", output.status, said.trim());
        Ok(())
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        // After a failure, whose own error matters more.
        let _ = (self.wait(), fs::remove_file(&self.staged));
    }
}
