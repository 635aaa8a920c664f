//! The thread that reads the metrics of the GPUs in use. A driver can take long to answer, and the
//! rings must not wait for that.

use crate::{Message, clock};
use spanwise_sampler::gpu::{Gauge, Identity, Metric, Monitor};
use spanwise_trace::{DeviceId, Nanos};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

pub struct Reading {
    pub device: DeviceId,
    pub time: Nanos,
    pub values: Vec<(Metric, f64)>,
}

/// Returns where to send each GPU that is to be watched. The thread ends when that is dropped.
pub fn start(
    period: Duration,
    messages: Sender<Message>,
) -> std::io::Result<Sender<(DeviceId, Identity)>> {
    let (sender, gpus) = channel();
    std::thread::Builder::new()
        .name("metrics".into())
        .spawn(move || run(period, &gpus, &messages))?;
    Ok(sender)
}

fn run(period: Duration, gpus: &Receiver<(DeviceId, Identity)>, messages: &Sender<Message>) {
    let (mut monitor, mut gauges) = (Monitor::default(), Vec::<(DeviceId, Gauge)>::new());
    let mut next = Instant::now();
    loop {
        let wait = if gauges.is_empty() {
            Duration::MAX
        } else {
            next.saturating_duration_since(Instant::now())
        };
        match gpus.recv_timeout(wait) {
            Ok((device, identity)) => match monitor.open(identity) {
                Ok(gauge) => gauges.push((device, gauge)),
                Err(reason) => {
                    _ = messages
                        .send(Message::Remark(format!("GPU metrics are not recorded: {reason}.")))
                }
            },
            Err(RecvTimeoutError::Timeout) => {
                next = Instant::now() + period;
                for (device, gauge) in &mut gauges {
                    let values = gauge.read();
                    _ = messages.send(Message::Metrics(Reading {
                        device: *device,
                        time: clock::now(),
                        values,
                    }));
                }
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
