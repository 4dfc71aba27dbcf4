//! A network that fails on demand, between the console and a port on loopback.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use url::Url;

pub struct Proxy {
    address: SocketAddr,
    network: Arc<Mutex<Network>>,
}

#[derive(Default)]
struct Network {
    links: HashMap<usize, Arc<Link>>,
    refusing: bool,
    silent: bool,
    bytes_until_cut: Option<usize>,
    closed: bool,
    rewrites: Vec<(&'static str, &'static str)>,
}

struct Link {
    client: TcpStream,
    server: TcpStream,
}

impl Proxy {
    pub fn start(port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("bind the proxy");
        let proxy = Self { address: listener.local_addr().unwrap(), network: Arc::default() };
        let network = Arc::clone(&proxy.network);
        thread::spawn(move || {
            for (id, client) in listener.incoming().flatten().enumerate() {
                let mut state = network.lock().unwrap();
                if state.closed {
                    break;
                }
                if !state.refusing
                    && let Ok(server) = TcpStream::connect((Ipv4Addr::LOCALHOST, port))
                {
                    let (link, network) = (Arc::new(Link { client, server }), Arc::clone(&network));
                    state.links.insert(id, Arc::clone(&link));
                    thread::spawn(move || {
                        link.carry(&network);
                        network.lock().unwrap().links.remove(&id);
                    });
                }
            }
        });
        proxy
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// The same URL, token and all, through this proxy.
    pub fn url_for(&self, harness_url: &str) -> String {
        let mut url = Url::parse(harness_url).expect("a URL");
        url.set_port(Some(self.port())).unwrap();
        url.into()
    }

    /// Closes every open connection. New ones still get through.
    pub fn cut(&self) {
        self.network.lock().unwrap().cut();
    }

    /// Closes each new connection at once. Open ones go on.
    pub fn refuse(&self, refusing: bool) {
        self.network.lock().unwrap().refusing = refusing;
    }

    /// Holds back everything, a peer's close included, and delivers it when the silence ends.
    pub fn silence(&self, silent: bool) {
        self.network.lock().unwrap().silent = silent;
    }

    /// Replaces these words, both ways, wherever one read holds them. A client's socket frames are masked, and pass.
    pub fn rewrite(&self, from: &'static str, to: &'static str) {
        assert_eq!(from.len(), to.len(), "frames and bodies state their length");
        self.network.lock().unwrap().rewrites.push((from, to));
    }

    /// Cuts once, after this many more bytes from the server, counted over all connections.
    pub fn cut_after(&self, bytes: usize) {
        self.network.lock().unwrap().bytes_until_cut = Some(bytes);
    }

    /// `None` once that cut was made.
    pub fn bytes_until_cut(&self) -> Option<usize> {
        self.network.lock().unwrap().bytes_until_cut
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let mut network = self.network.lock().unwrap();
        network.cut();
        (network.closed, network.silent) = (true, false);
        drop(network);
        // Wake the listener, so that it ends.
        let _ = TcpStream::connect(self.address);
    }
}

impl Network {
    fn cut(&mut self) {
        self.links.drain().for_each(|(_, link)| link.close());
    }

    /// How many of these bytes may pass, if the cut falls among them.
    fn bytes_before_cut(&mut self, length: usize) -> Option<usize> {
        let left = self.bytes_until_cut?;
        self.bytes_until_cut = left.checked_sub(length).filter(|left| *left > 0);
        self.bytes_until_cut.is_none().then_some(left)
    }
}

impl Link {
    fn carry(&self, network: &Mutex<Network>) {
        let one_way = |from, to, is_counted| {
            let _ = copy(from, to, is_counted, network);
            self.close();
        };
        thread::scope(|scope| {
            scope.spawn(|| one_way(&self.client, &self.server, false));
            one_way(&self.server, &self.client, true);
        });
    }

    fn close(&self) {
        let _ = self.client.shutdown(Shutdown::Both);
        let _ = self.server.shutdown(Shutdown::Both);
    }
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, is_counted: bool, network: &Mutex<Network>) -> io::Result<()> {
    to.set_nodelay(true)?;
    let mut buffer = [0; 16 * 1024];
    loop {
        let read = from.read(&mut buffer);
        while network.lock().unwrap().silent {
            thread::sleep(Duration::from_millis(10));
        }
        let length @ 1.. = read? else { return Ok(()) };
        for (from, to) in &network.lock().unwrap().rewrites {
            for at in memchr::memmem::find_iter(&buffer[..length], from).collect::<Vec<_>>() {
                buffer[at..at + to.len()].copy_from_slice(to.as_bytes());
            }
        }
        let last = if is_counted { network.lock().unwrap().bytes_before_cut(length) } else { None };
        let written = to.write_all(&buffer[..last.unwrap_or(length)]);
        if last.is_some() {
            network.lock().unwrap().cut();
        }
        written?;
    }
}
