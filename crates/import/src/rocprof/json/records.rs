//! The parts of rocprofv3's JSON that are read. The fields have the file's names.

use serde::Deserialize;

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Handle {
    pub handle: u64,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Extent {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub pid: u32,
    pub node: Node,
    pub command: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub hostname: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub id: Handle,
    #[serde(rename = "type")]
    pub kind: u32,
    pub node_id: u64,
    pub gpu_index: Option<i64>,
    pub name: String,
    pub product_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Counter {
    pub id: Handle,
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct KernelSymbol {
    pub kernel_id: u64,
    pub kernel_name: String,
    pub formatted_kernel_name: String,
    pub arch_vgpr_count: u64,
    pub accum_vgpr_count: u64,
    pub sgpr_count: u64,
}

/// The names of one kind of record. Its place in the list is its number.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Names {
    pub kind: String,
    pub operations: Vec<String>,
}

/// A marker's text, by its correlation.
#[derive(Deserialize)]
pub struct Message {
    pub key: u64,
    pub value: String,
}

/// The fields of all sorts of buffered record together.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Record {
    pub kind: usize,
    pub operation: i64,
    pub thread_id: u64,
    pub correlation_id: Correlation,
    pub start_timestamp: Option<u64>,
    pub end_timestamp: Option<u64>,
    pub stream_id: Option<Handle>,
    pub dispatch_info: DispatchInfo,
    pub src_agent_id: Handle,
    pub dst_agent_id: Handle,
    #[serde(alias = "allocation_size")]
    pub bytes: u64,
    pub address: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Correlation {
    pub internal: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DispatchInfo {
    pub agent_id: Handle,
    pub queue_id: Handle,
    pub kernel_id: u64,
    pub dispatch_id: u64,
    pub private_segment_size: u64,
    pub group_segment_size: u64,
    pub workgroup_size: Extent,
    pub grid_size: Extent,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Collection {
    pub dispatch_data: Record,
    pub records: Vec<Count>,
    pub stream_id: Option<Handle>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Count {
    pub counter_id: Handle,
    pub value: f64,
}
