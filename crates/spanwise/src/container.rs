//! Notices a command that starts a container, and words the command that records inside it.
//!
//! A container has its own files and environment, so the agent does not get in. With Docker its
//! processes are not even the command's descendants.

use crate::folder::quoted;
use std::env;
use std::path::Path;

/// Where the binary and the current folder appear in the container.
const BINARY: &str = "/spanwise";
const FOLDER: &str = "/spanwise-out";

struct Runtime {
    programs: &'static [&'static str],
    verbs: &'static [&'static str],
    /// The options that take no value, short and long. Knowing them tells where the image is.
    letters: &'static str,
    switches: &'static str,
    mount: &'static str,
}

const RUNTIMES: [Runtime; 4] = [
    Runtime {
        programs: &["docker", "podman", "podman-hpc", "nerdctl"],
        verbs: &["run", "exec"],
        letters: "ditPq",
        switches: "detach env-host gpu init interactive mpi no-healthcheck oom-kill-disable \
                   privileged publish-all quiet read-only replace rm rmi sig-proxy tty",
        mount: "--volume",
    },
    Runtime {
        programs: &["apptainer", "singularity"],
        verbs: &["exec", "run"],
        letters: "cCefinpuw",
        switches: "cleanenv compat contain containall disable-cache fakeroot ipc keep-privs net \
                   no-eval no-home no-init no-privs no-umask nv nvccli pid rocm sharens unsquash \
                   userns uts writable writable-tmpfs",
        mount: "--bind",
    },
    Runtime {
        programs: &["enroot"],
        verbs: &["start"],
        letters: "rw",
        switches: "root rw",
        mount: "--mount",
    },
    Runtime {
        programs: &["srun"],
        verbs: &[],
        letters: "EHIKOQXZklsuv",
        switches: "container-entrypoint container-mount-home container-readonly \
                   container-remap-root container-writable contiguous exact exclusive \
                   kill-on-bad-exit label no-container-entrypoint no-container-mount-home \
                   no-container-remap-root no-kill overcommit overlap oversubscribe preserve-env \
                   pty quiet unbuffered verbose",
        mount: "--container-mounts",
    },
];

/// A sentence for the user, if the command starts a container. It is the last `words` of this
/// process's own arguments.
pub fn advice_for_own_command(words: usize) -> Option<String> {
    let mut options: Vec<String> =
        env::args_os().skip(2).map(|word| word.to_string_lossy().into_owned()).collect();
    let command = options.split_off(options.len().checked_sub(words)?);
    _ = (take_option(&mut options, "-o"), take_option(&mut options, "--output"));
    options.retain(|word| word != "--" && !word.starts_with("-o"));
    advice(&command, &options, &env::current_exe().ok()?, &env::current_dir().ok()?)
}

fn advice(command: &[String], options: &[String], binary: &Path, here: &Path) -> Option<String> {
    let (runtime, first, verb) = (0..command.len()).find_map(|index| recognise(command, index))?;
    let (head, rest) = command.split_at(first);
    let (own, rest) = rest.split_at(runtime.count_options(rest));
    let (mut head, mut own) = (head.to_vec(), own.to_vec());
    let is_srun = runtime.verbs.is_empty();
    let names_one = |word: &String| {
        ["--container-image", "--container-name"].iter().any(|it| word.starts_with(it))
    };
    if is_srun && !own.iter().any(names_one) {
        return None;
    }
    let (image, inside) = rest.split_at_checked(usize::from(!is_srun))?;
    let mut inside = inside.to_vec();

    let (binary, here) = (binary.display(), here.display());
    let mut mounts = vec![format!("{binary}:{BINARY}"), format!("{here}:{FOLDER}")];
    let (mut before, mut start) = (String::new(), vec![BINARY.to_owned()]);
    let mut output = format!("{FOLDER}/run.spanwise");
    match (runtime.programs[0], verb) {
        // It is too late to mount anything.
        ("docker", "exec") => {
            let copy =
                ["cp", &binary.to_string(), &format!("{}:{BINARY}", image[0])].map(str::to_owned);
            before = format!("{} && ", line(head[..first - 1].iter().chain(&copy)));
            (mounts, output) = (Vec::new(), "/tmp/run.spanwise".into());
        }
        ("docker", _) => {
            if let Some(entry) = take_option(&mut own, "--entrypoint") {
                inside.splice(..0, Some(entry).filter(|entry| !entry.is_empty()));
                own.push(format!("--entrypoint={}", start.remove(0)));
            }
        }
        ("apptainer", "run") => {
            head[first - 1] = "exec".into();
            inside.insert(0, "/.singularity.d/runscript".into());
        }
        ("srun", _) => {
            mounts.splice(..0, take_option(&mut own, runtime.mount));
            mounts = vec![mounts.join(",")];
        }
        _ => {}
    }
    if inside.is_empty() {
        inside.push("COMMAND".into());
    }
    own.extend(mounts.into_iter().flat_map(|mount| [runtime.mount.into(), mount]));
    start.extend(["record".into(), "-o".into(), output]);
    let words = [&head, &own, image, &start, options, &["--".into()], &inside];
    Some(format!(
        "The agent cannot follow the command into its container. To record there, run: {before}{}",
        line(words.into_iter().flatten())
    ))
}

/// If the word at `index` starts a container: where its options begin, and its verb.
fn recognise(command: &[String], index: usize) -> Option<(&'static Runtime, usize, &str)> {
    let program = command[index].rsplit('/').next()?;
    let runtime = RUNTIMES.iter().find(|runtime| runtime.programs.contains(&program))?;
    let rest = &command[index + 1..];
    if runtime.verbs.is_empty() {
        let has_container = rest.iter().any(|word| word.starts_with("--container-"));
        return has_container.then_some((runtime, index + 1, ""));
    }
    let at = rest.iter().position(|word| !word.starts_with('-') && word != "container")?;
    runtime.verbs.contains(&&*rest[at]).then(|| (runtime, index + at + 2, &*rest[at]))
}

impl Runtime {
    /// How many of the first words are options and their values.
    fn count_options(&self, words: &[String]) -> usize {
        let mut count = 0;
        while let Some(option) = words.get(count).and_then(|word| word.strip_prefix('-')) {
            let has_value_next = match option.strip_prefix('-') {
                Some(long) => {
                    !long.is_empty()
                        && !long.contains('=')
                        && !self.switches.split(' ').any(|switch| switch == long)
                }
                None => {
                    option.trim_start_matches(|letter| self.letters.contains(letter)).len() == 1
                }
            };
            count += 1 + usize::from(has_value_next);
        }
        count.min(words.len())
    }
}

/// Removes an option, and returns its value.
fn take_option(words: &mut Vec<String>, name: &str) -> Option<String> {
    let at = words.iter().position(|word| word.split('=').next() == Some(name))?;
    match words.remove(at).split_once('=') {
        Some((_, value)) => Some(value.into()),
        None => (at < words.len()).then(|| words.remove(at)),
    }
}

fn line<'a>(words: impl Iterator<Item = &'a String>) -> String {
    let is_plain = |word: &str| {
        let rest = word.replace([':', '=', ','], "");
        !word.is_empty() && quoted(rest.as_ref()) == rest
    };
    let quote = |word: &String| match word.as_str() {
        "" => "''".into(),
        word if is_plain(word) => word.into(),
        word => quoted(word.as_ref()),
    };
    words.map(quote).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    fn advice(command: &str) -> Option<String> {
        let command: Vec<_> = command.split(' ').map(str::to_owned).collect();
        let advice =
            super::advice(&command, &["--args".into()], "/bin/sw".as_ref(), "/w".as_ref())?;
        let line = advice.split_once("run: ")?.1;
        Some(line.replace("record -o /spanwise-out/run.spanwise --args --", "RECORD"))
    }

    #[test]
    fn the_recorder_is_moved_inside_each_runtimes_container() {
        let mounts = |flag| format!("{flag} /bin/sw:/spanwise {flag} /w:/spanwise-out");
        let [volume, bind, mount] = ["--volume", "--bind", "--mount"].map(mounts);
        for (given, expected) in [
            ("sudo docker run --rm -it --gpus all -e A=$B img python -u x.py",
             format!("sudo docker run --rm -it --gpus all -e 'A=$B' {volume} img /spanwise RECORD python -u x.py")),
            ("podman container run --entrypoint app -v/a:/a img 1",
             format!("podman container run -v/a:/a --entrypoint=/spanwise {volume} img RECORD app 1")),
            ("docker run img", format!("docker run {volume} img /spanwise RECORD COMMAND")),
            ("docker exec -it box app",
             "docker cp /bin/sw box:/spanwise && docker exec -it box /spanwise record -o /tmp/run.spanwise --args -- app".into()),
            ("srun -n 8 /opt/apptainer exec --nv -B /d x.sif app",
             format!("srun -n 8 /opt/apptainer exec --nv -B /d {bind} x.sif /spanwise RECORD app")),
            ("singularity run --rocm x.sif 1",
             format!("singularity exec --rocm {bind} x.sif /spanwise RECORD /.singularity.d/runscript 1")),
            ("enroot start --rw box app", format!("enroot start --rw {mount} box /spanwise RECORD app")),
            ("srun -N2 -l --container-image img --container-mounts=/d:/d app",
             "srun -N2 -l --container-image img --container-mounts /d:/d,/bin/sw:/spanwise,/w:/spanwise-out /spanwise RECORD app".into()),
        ] {
            assert_eq!(advice(given), Some(expected));
        }
    }

    #[test]
    fn other_commands_get_no_advice() {
        for command in [
            "docker ps",
            "docker",
            "docker run --gpus",
            "srun -n 2 app --container-image x",
            "ls docker",
        ] {
            assert_eq!(advice(command), None, "{command}");
        }
    }
}
