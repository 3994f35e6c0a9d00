//! Loopback plumbing that the fakes share: a runtime of their own, TLS, and waiting.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::runtime::{Handle, Runtime};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

/// How long a test waits for something that should happen before it fails. Never a speed limit.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// The usual pause between two looks.
pub const GLANCE: Duration = Duration::from_millis(5);

/// Waits until `look` finds something, and fails the test if `what` never happens.
pub async fn eventually<T>(what: &str, look: impl AsyncFnMut() -> Option<T>) -> T {
    within(PATIENCE, GLANCE, what, look).await
}

pub async fn within<T>(
    patience: Duration,
    pause: Duration,
    what: &str,
    mut look: impl AsyncFnMut() -> Option<T>,
) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(began.elapsed() < patience, "gave up waiting for {what}");
        tokio::time::sleep(pause).await;
    }
}

/// Ignores poisoning, so that a failed assertion is the only failure reported.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A client that ignores the machine's proxy, follows no redirect, and skips loading root certificates.
pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .tls_certs_only([])
        .pool_max_idle_per_host(0)
        .read_timeout(3 * PATIENCE)
        .build()
        .unwrap()
}

/// Ends the task that serves the current request, so that its connection closes with nothing written.
pub fn hang_up() -> ! {
    std::panic::resume_unwind(Box::new(()))
}

/// Threads apart from the test's own. Their tasks run on while the test blocks, and end when this is dropped.
pub struct Background(Option<Runtime>);

impl Background {
    pub fn start(threads: usize) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build();
        Self(Some(runtime.unwrap()))
    }

    pub fn handle(&self) -> &Handle {
        self.0.as_ref().unwrap().handle()
    }

    /// Runs a job on these threads' behalf, so that what it spawns and opens belongs to them.
    pub async fn run<T: Send + 'static>(&self, job: impl AsyncFnOnce() -> T + Send + 'static) -> T {
        let handle = self.handle().clone();
        self.handle().spawn_blocking(move || handle.block_on(job())).await.unwrap()
    }

    /// Listens on a free loopback port, with TLS if an authority is given.
    pub fn listen(&self, tls: Option<&Authority>) -> Listener {
        let _inside = self.handle().enter();
        let socket = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        socket.set_nonblocking(true).unwrap();
        Listener { tcp: TcpListener::from_std(socket).unwrap(), tls: tls.map(Authority::acceptor) }
    }

    pub fn serve(&self, listener: Listener, app: axum::Router) {
        let app = app.layer(axum::extract::DefaultBodyLimit::disable());
        self.handle().spawn(async move { axum::serve(listener, app).await });
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.take().unwrap().shutdown_background();
    }
}

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub struct Listener {
    tcp: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Listener {
    /// Its address under `scheme` (`http` or `ws`), or that scheme's secure twin.
    pub fn url(&self, scheme: &str) -> String {
        let secure = if self.tls.is_some() { "s" } else { "" };
        format!("{scheme}{secure}://{}", self.tcp.local_addr().unwrap())
    }
}

impl axum::serve::Listener for Listener {
    type Io = Box<dyn Stream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (tcp, peer) = axum::serve::Listener::accept(&mut self.tcp).await;
            tcp.set_nodelay(true).ok();
            let Some(tls) = &self.tls else { return (Box::new(tcp), peer) };
            if let Ok(stream) = tls.accept(tcp).await {
                return (Box::new(stream), peer);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}

/// A certificate authority made for one test.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn generate() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "signoff test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// What a client must trust.
    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// The server's side of TLS, with a certificate for loopback.
    pub fn acceptor(&self) -> TlsAcceptor {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()]).unwrap();
        let certificate = params.signed_by(&key, &self.0).unwrap();
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.der().clone()],
                PrivateKeyDer::Pkcs8(key.serialize_der().into()),
            );
        TlsAcceptor::from(Arc::new(config.unwrap()))
    }
}
