//! Which GPUs a process sees, and in what order. ROCr narrows the machine's, and HIP ROCr's.

#[derive(Clone, Copy, PartialEq)]
pub struct Gpu {
    pub node: u32,
    pub unique_id: u64,
}

/// In the order of HIP's indexes.
pub fn among(all: Vec<Gpu>) -> Vec<Gpu> {
    let variable = |name| std::env::var(name).ok();
    let of_rocr = match variable("ROCR_VISIBLE_DEVICES") {
        Some(list) => choose(&all, &list, true),
        None => all,
    };
    let of_hip = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"]
        .into_iter()
        .filter_map(variable)
        .find(|list| !list.is_empty());
    of_hip.map(|list| choose(&of_rocr, &list, false)).unwrap_or(of_rocr)
}

/// An entry is an index, or the beginning of a UUID. The list ends at the first that is neither.
fn choose(gpus: &[Gpu], list: &str, ends_at_repeat: bool) -> Vec<Gpu> {
    let find = |entry: &str| {
        let entry = entry.trim().to_ascii_lowercase();
        if !entry.starts_with("gpu-") {
            return gpus.get(entry.parse::<usize>().ok()?);
        }
        gpus.iter().find(|gpu| format!("gpu-{:016x}", gpu.unique_id).starts_with(&entry))
    };
    let mut chosen = Vec::new();
    for gpu in list.split(',').map_while(find) {
        if !chosen.contains(gpu) {
            chosen.push(*gpu);
        } else if ends_at_repeat {
            break;
        }
    }
    chosen
}
