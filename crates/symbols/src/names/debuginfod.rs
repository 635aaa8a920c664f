//! Fetches debug files from debuginfod servers, into the cache that GDB and elfutils also use.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use ureq::tls::{RootCerts, TlsConfig};

use crate::elf::Elf;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A server may have to unpack a package before it answers.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(90);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(600);

/// A request tells the server which builds the user runs, so none is made unless they ask.
pub struct Debuginfod {
    servers: Vec<String>,
    cache: PathBuf,
    client: ureq::Agent,
    pub(super) remarks: Vec<String>,
}

impl Debuginfod {
    /// `servers` is a list of URLs with spaces between them.
    pub fn new(servers: &str, cache: PathBuf) -> Self {
        #[allow(
            deprecated,
            reason = "the other provider is a large C library, and this is rarely used"
        )]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_recv_response(Some(ANSWER_TIMEOUT))
            .timeout_recv_body(Some(DOWNLOAD_TIMEOUT));
        let servers = servers.split_whitespace().map(|url| url.trim_end_matches('/').to_owned());
        Self { servers: servers.collect(), cache, client: config.build().into(), remarks: vec![] }
    }

    /// By the variables that elfutils reads. The error completes "debuginfod is not used: ...".
    pub fn from_environment() -> Result<Self, String> {
        let servers = env::var("DEBUGINFOD_URLS").unwrap_or_default();
        if servers.trim().is_empty() {
            return Err("set DEBUGINFOD_URLS to the address of a server".into());
        }
        let folder = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let caches = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
        let cache = folder("DEBUGINFOD_CACHE_PATH")
            .or_else(|| Some(caches?.join("debuginfod_client")))
            .ok_or("set DEBUGINFOD_CACHE_PATH to a folder for its files")?;
        Ok(Self::new(&servers, cache))
    }

    pub(super) fn find(&mut self, build_id: &[u8]) -> Option<Elf> {
        if build_id.is_empty() {
            return None;
        }
        let hex: String = build_id.iter().map(|byte| format!("{byte:02x}")).collect();
        let path = self.cache.join(&hex).join("debuginfo");
        let mut found = open_build(&path, build_id);
        for server in self.servers.clone() {
            if found.is_some() {
                break;
            }
            match self.download(&format!("{server}/buildid/{hex}/debuginfo"), build_id, &path) {
                Ok(()) => found = open_build(&path, build_id),
                Err(ureq::Error::StatusCode(404)) => {}
                // Otherwise each further library would wait for the same timeout.
                Err(error) => {
                    self.servers.retain(|other| *other != server);
                    self.remarks
                        .push(format!("Gave up fetching debug files from {server}: {error}."));
                }
            }
        }
        found
    }

    /// The cache is shared, so a file appears there whole and checked, or not at all.
    fn download(&self, url: &str, build_id: &[u8], path: &Path) -> Result<(), ureq::Error> {
        let mut response = self.client.get(url).call()?;
        let unwritable =
            |error| io::Error::other(format!("cannot write in {}: {error}", self.cache.display()));
        let folder = path.parent().unwrap_or(&self.cache);
        fs::create_dir_all(folder).map_err(unwritable)?;
        let mut file = tempfile::NamedTempFile::new_in(folder).map_err(unwritable)?;
        io::copy(&mut response.body_mut().as_reader(), &mut file)?;
        open_build(file.path(), build_id)
            .ok_or_else(|| io::Error::other("it sent something other than the build asked for"))?;
        file.persist(path).map_err(|failure| unwritable(failure.error))?;
        Ok(())
    }
}

fn open_build(path: &Path, build_id: &[u8]) -> Option<Elf> {
    Elf::open(path).filter(|elf| elf.build_id == build_id)
}
