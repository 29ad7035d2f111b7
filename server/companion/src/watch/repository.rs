//! Where work happens, and what a job did there. Git works on a copy of the index, and stores what
//! it must in a folder of ours, so nothing in the repository changes.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use headway_model::Millis;
use headway_model::outside::{Changes, Diff, Identity, MAX_DIFF_BYTES};
use headway_system::clock;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

const GIT_TIME: Duration = Duration::from_secs(60);
const MAX_LIST_BYTES: usize = 4 << 20;
/// With more files that Git neither tracks nor ignores, or larger ones, a start is not worth copying.
const MAX_UNTRACKED_FILES: usize = 5000;
const MAX_UNTRACKED_BYTES: u64 = 1 << 20;
/// An agent may have written the repository's configuration from inside its sandbox, so none of
/// the programs that it names is run.
const SETTINGS: [(&str, &str); 6] = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.splitIndex", "false"),
    ("core.safecrlf", "false"),
    ("core.quotePath", "false"),
    ("core.bigFileThreshold", "4m"),
];

/// A work tree as it was when a job began.
pub struct Baseline {
    git: Git,
    _scratch: TempDir,
    objects: PathBuf,
    /// Untracked at the start, and not copied.
    left_out: HashSet<Vec<u8>>,
    /// The start, once the index has new files too.
    tree: Option<String>,
}

struct Git {
    folder: PathBuf,
    settings: Vec<(String, String)>,
    variables: Vec<(&'static str, PathBuf)>,
}

/// The project, branch and host of work in `folder`. Outside a repository, the folder is the project.
pub async fn place(folder: &Path) -> Identity {
    let git = Git::in_folder(folder);
    let shared = git.path("--git-common-dir").await.ok();
    let name = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
    // A bare repository is `billing.git`; any other is a hidden folder in its first work tree.
    let project = shared.as_deref().and_then(|shared| match name(shared)? {
        hidden if hidden.starts_with('.') => name(shared.parent()?),
        bare => Some(bare.trim_end_matches(".git").to_owned()),
    });
    let branch = match shared {
        Some(_) => git.text(&["branch", "--show-current"]).await.ok(),
        None => None,
    };
    Identity {
        project: project.or_else(|| name(folder)),
        branch: branch.filter(|branch| !branch.is_empty()),
        host: Some(rustix::system::uname().nodename().to_string_lossy().into_owned()),
        ..Identity::default()
    }
}

impl Baseline {
    /// Keeps what it needs in a new folder within `scratch`.
    pub async fn take(folder: &Path, job_start: Millis, scratch: &Path) -> Result<Self> {
        let mut git = Git::in_folder(&Git::in_folder(folder).path("--show-toplevel").await?);
        let objects = git.path("--git-common-dir").await?.join("objects");
        let index = git.path("--git-dir").await?.join("index");
        git.disable_filters().await;

        let scratch = tempfile::tempdir_in(scratch)?;
        let (own_index, own_objects) =
            (scratch.path().join("index"), scratch.path().join("objects"));
        std::fs::create_dir(&own_objects)?;
        // Git compares its time with each file's, to know which of its notes it can trust.
        if let Ok(time) = index.metadata().and_then(|facts| facts.modified()) {
            tokio::fs::copy(&index, &own_index).await?;
            std::fs::File::options().write(true).open(&own_index)?.set_modified(time)?;
        }
        git.variables = vec![("GIT_INDEX_FILE", own_index), ("GIT_OBJECT_DIRECTORY", own_objects)];

        let facts = |path: &[u8]| git.folder.join(OsStr::from_bytes(path)).symlink_metadata();
        let is_small = |path: &[u8]| facts(path).is_ok_and(|it| it.len() <= MAX_UNTRACKED_BYTES);
        let untracked = git.untracked().await?;
        let is_few = untracked.len() <= MAX_UNTRACKED_FILES;
        let (mut copied, left_out): (Vec<_>, Vec<_>) =
            untracked.into_iter().partition(|path| is_few && is_small(path));
        copied.extend(git.list(&["ls-files", "-z", "--modified"]).await?);
        // The job does not wait for these lists, so some of what they hold may be its own work.
        let since_start = SystemTime::UNIX_EPOCH + clock::duration(job_start)..SystemTime::now();
        copied.retain(|path| {
            !facts(path).and_then(|it| it.modified()).is_ok_and(|at| since_start.contains(&at))
        });
        let add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        git.run(&add, &copied.join(&0), 0).await?;
        Ok(Self {
            git,
            _scratch: scratch,
            objects,
            left_out: left_out.into_iter().collect(),
            tree: None,
        })
    }

    /// From the baseline to the files as they are now, whatever was committed in between.
    pub async fn diff(&mut self) -> Result<Diff> {
        self.git.disable_filters().await;
        let mut new = self.git.untracked().await?;
        new.retain(|path| !self.left_out.contains(path));
        ensure!(new.len() <= MAX_UNTRACKED_FILES, "there are too many new files");
        if !new.is_empty() {
            if self.tree.is_none() {
                self.tree = Some(self.git.text(&["write-tree", "--missing-ok"]).await?);
            }
            let note = [
                "add",
                "--intent-to-add",
                "--sparse",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
            ];
            self.git.run(&note, &new.join(&0), 0).await?;
        }
        // It is a list, parted by colons.
        let quoted = format!(
            "\"{}\"",
            self.objects.display().to_string().replace('\\', r"\\").replace('"', "\\\"")
        );
        // Only for reading: storing an object that the repository has would touch it there.
        self.git.variables.push(("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted.into()));
        let read = self.read_diff().await;
        self.git.variables.pop();
        read
    }

    async fn read_diff(&self) -> Result<Diff> {
        let plain = "diff --no-ext-diff --no-textconv --no-color --ignore-submodules=all";
        let diff =
            |form| Vec::from_iter(plain.split(' ').chain([form]).chain(self.tree.as_deref()));
        let mut changes = Changes::default();
        for file in self.git.text(&diff("--numstat")).await?.lines() {
            let mut counts = file.split('\t').map(|count| count.parse().unwrap_or(0));
            changes.files += 1;
            changes.insertions += counts.next().unwrap_or(0);
            changes.deletions += counts.next().unwrap_or(0);
        }
        let patch = self.git.run(&diff("--patch"), &[], MAX_DIFF_BYTES).await?;
        let mut diff = String::from_utf8_lossy(&patch).into_owned();
        let is_cut = diff.len() > MAX_DIFF_BYTES;
        diff.truncate(diff.floor_char_boundary(MAX_DIFF_BYTES));
        Ok(Diff { changes, diff, is_cut })
    }
}

impl Git {
    fn in_folder(folder: &Path) -> Self {
        let settings = SETTINGS.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        Self { folder: folder.to_owned(), settings, variables: Vec::new() }
    }

    /// Git LFS would also store each file that it filters in the repository.
    async fn disable_filters(&mut self) {
        let filters = ["config", "-z", "--name-only", "--get-regexp", r"^filter\."];
        for key in self.list(&filters).await.unwrap_or_default() {
            let setting = (String::from_utf8_lossy(&key).into_owned(), String::new());
            if !self.settings.contains(&setting) {
                self.settings.push(setting);
            }
        }
    }

    /// Without repositories within this one, which are listed as folders.
    async fn untracked(&self) -> Result<Vec<Vec<u8>>> {
        let mut paths = self.list(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        paths.retain(|path| !path.ends_with(b"/"));
        Ok(paths)
    }

    async fn path(&self, which: &str) -> Result<PathBuf> {
        Ok(self.text(&["rev-parse", "--path-format=absolute", which]).await?.into())
    }

    async fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.whole(arguments).await?).trim_end_matches('\n').to_owned())
    }

    async fn list(&self, arguments: &[&str]) -> Result<Vec<Vec<u8>>> {
        let listed = self.whole(arguments).await?;
        Ok(listed.split(|byte| *byte == 0).filter(|it| !it.is_empty()).map(Vec::from).collect())
    }

    async fn whole(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.run(arguments, &[], MAX_LIST_BYTES).await?;
        ensure!(output.len() <= MAX_LIST_BYTES, "git lists too much");
        Ok(output)
    }

    /// Output of one byte more than `limit` is cut there.
    async fn run(&self, arguments: &[&str], input: &[u8], limit: usize) -> Result<Vec<u8>> {
        let mut command = Command::new("git");
        command.args(arguments).current_dir(&self.folder).envs(self.variables.iter().cloned());
        command
            .env_remove("HEADWAY_TOKEN")
            .env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        for (index, (key, value)) in self.settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        let switches = ["GIT_LITERAL_PATHSPECS", "GIT_NO_LAZY_FETCH"].map(|name| (name, "1"));
        command.envs(switches).envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_ALLOW_PROTOCOL", "")]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.kill_on_drop(true).spawn()?;
        let (mut stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        let finish = async {
            stdin.write_all(input).await?;
            drop(stdin);
            let mut output = Vec::new();
            stdout.take(limit as u64 + 1).read_to_end(&mut output).await?;
            ensure!(output.len() > limit || child.wait().await?.success(), "git failed");
            Ok(output)
        };
        tokio::time::timeout(GIT_TIME, finish).await?
    }
}
