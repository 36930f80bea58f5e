//! The worker's process and the socket to it. `python/boot.py` is the other side.

#[cfg(not(unix))]
use std::net::TcpStream as Socket;
#[cfg(unix)]
use std::os::unix::net::UnixStream as Socket;
use std::{
    io::{self, BufReader, Read, Write},
    net::Shutdown,
    path::Path,
    process::{Child, Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

/// How long a worker gets to close its environment and exit before it is killed.
const GRACE: Duration = Duration::from_secs(5);

/// What a worker's environment holds unless the user has set it: numerical libraries leave the
/// other cores to the learner, sets have one order in every process, and prints appear at once.
const DEFAULT_VARIABLES: [(&str, &str); 3] =
    [("OMP_NUM_THREADS", "1"), ("PYTHONHASHSEED", "0"), ("PYTHONUNBUFFERED", "1")];

/// These override `OMP_NUM_THREADS`, so they are left alone if the user has set that.
const THREAD_VARIABLES: [&str; 4] =
    ["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS"];

#[derive(Debug)]
pub struct Process {
    child: Child,
    link: BufReader<Socket>,
    /// When this closes, as it does however we end, the worker's whole process group is killed.
    lifeline: Socket,
}

impl Process {
    pub fn start(python: &Path) -> io::Result<Self> {
        let mut command = Command::new(python);
        command.args(["-c", include_str!("../python/boot.py")]);
        let is_unset = |name: &str| std::env::var_os(name).is_none();
        let threads = THREAD_VARIABLES.map(|name| (name, "1"));
        let threads = threads.into_iter().filter(|_| is_unset("OMP_NUM_THREADS"));
        command.envs(threads.chain(DEFAULT_VARIABLES).filter(|(name, _)| is_unset(name)));
        Self::connect(command)
    }

    #[cfg(unix)]
    fn connect(mut command: Command) -> io::Result<Self> {
        use std::os::{fd::OwnedFd, unix::process::CommandExt};

        let (link, far_link) = Socket::pair()?;
        let (lifeline, far_lifeline) = Socket::pair()?;
        command.stdin(OwnedFd::from(far_link)).stdout(OwnedFd::from(far_lifeline));
        // In a group of its own, the worker does not get the terminal's Ctrl-C.
        let child = command.process_group(0).spawn()?;
        Ok(Self { child, link: BufReader::new(link), lifeline })
    }

    #[cfg(not(unix))]
    fn connect(_: Command) -> io::Result<Self> {
        Err(io::Error::other("Gymnasium workers need a Unix system; on Windows, use WSL"))
    }

    pub fn set_timeout(&self, timeout: Duration) -> io::Result<()> {
        self.link.get_ref().set_read_timeout(Some(timeout))?;
        self.link.get_ref().set_write_timeout(Some(timeout))
    }

    pub fn send(&mut self, message: &[u8]) -> io::Result<()> {
        let length = u32::try_from(message.len()).map_err(io::Error::other)?;
        // One write, so that the worker wakes once.
        self.link.get_mut().write_all(&[&length.to_le_bytes(), message].concat())
    }

    pub fn receive(&mut self) -> io::Result<Vec<u8>> {
        let mut length = [0; 4];
        self.link.read_exact(&mut length)?;
        let mut message = vec![0; u32::from_le_bytes(length) as usize];
        self.link.read_exact(&mut message)?;
        Ok(message)
    }

    /// Hangs up and waits for the worker to exit. Gives its status, unless it had to be killed.
    pub fn stop(&mut self) -> Option<ExitStatus> {
        let _ = self.link.get_ref().shutdown(Shutdown::Both);
        let asked = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && asked.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(1));
        }
        let status = self.child.try_wait().ok().flatten();
        self.kill();
        status
    }

    /// Ends the worker and whatever it started. Errors only mean that they have ended already.
    pub fn kill(&mut self) {
        let _ = self.lifeline.shutdown(Shutdown::Both);
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}
