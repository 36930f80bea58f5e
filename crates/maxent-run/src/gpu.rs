//! Finding and starting WGPU's adapters.

use std::{
    collections::HashMap,
    sync::{LazyLock, Mutex},
};

use burn::tensor::{
    Device, DeviceKind, read_sync,
    wgpu::{
        WgpuBackend,
        wgpu::{self, AdapterInfo, DeviceType},
    },
};

use crate::Adapter;

/// In the order in which Burn prefers them.
const APIS: [(WgpuBackend, wgpu::Backends); 4] = [
    (WgpuBackend::Metal, wgpu::Backends::METAL),
    (WgpuBackend::Vulkan, wgpu::Backends::VULKAN),
    (WgpuBackend::Dx12, wgpu::Backends::DX12),
    (WgpuBackend::Gl, wgpu::Backends::GL),
];

/// How Burn is told of an adapter.
type Address = (WgpuBackend, DeviceKind);

static FOUND: LazyLock<Vec<(Address, Adapter)>> = LazyLock::new(|| {
    let mut found = Vec::new();
    for (api, backends) in APIS {
        let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, ..descriptor });
        let mut counts = HashMap::new();
        for adapter in read_sync(instance.enumerate_adapters(backends)) {
            let info = adapter.get_info();
            let count = counts.entry(info.device_type).or_insert(0);
            let kind = match (info.device_type, *count) {
                (DeviceType::DiscreteGpu, index) => DeviceKind::DiscreteGpu(index),
                (DeviceType::IntegratedGpu, index) => DeviceKind::IntegratedGpu(index),
                (DeviceType::VirtualGpu, index) => DeviceKind::VirtualGpu(index),
                (DeviceType::Cpu, 0) => DeviceKind::Cpu,
                // Burn has no name for these, and reaches only the one that WGPU prefers.
                (DeviceType::Other, 0) => DeviceKind::DefaultDevice,
                _ => continue,
            };
            *count += 1;
            found.push(((api, kind), describe(info)));
        }
    }
    found
});

fn describe(info: AdapterInfo) -> Adapter {
    let is_software = info.device_type == DeviceType::Cpu;
    Adapter { name: info.name, api: info.backend.to_string(), is_software }
}

pub fn adapters() -> Vec<Adapter> {
    FOUND.iter().map(|(_, adapter)| adapter.clone()).collect()
}

pub fn open(choice: Option<&str>) -> Result<(Device, Adapter), String> {
    type Opened = Result<(Device, Adapter), String>;
    // An adapter can be started only once in a process.
    static OPENED: LazyLock<Mutex<HashMap<Address, Opened>>> = LazyLock::new(Mutex::default);

    let address = choice.map_or(Ok((WgpuBackend::Auto, DeviceKind::DefaultDevice)), find)?;
    let start = |(api, kind): &Address| {
        let options = Device::wgpu_options().graphics_api(*api).device_kind(kind.clone());
        let (device, setup) = options.init_with_setup().map_err(|error| error.to_string())?;
        Ok((device, describe(setup.adapter.get_info())))
    };
    let mut opened = OPENED.lock().map_err(|_| "WGPU panicked while it started")?;
    opened.entry(address).or_insert_with_key(start).clone()
}

fn find(choice: &str) -> Result<Address, String> {
    let words = choice.trim().to_lowercase();
    // A card's name may be a number too.
    let numbered = words.parse().ok().and_then(|number: usize| FOUND.get(number));
    let named =
        || FOUND.iter().find(|(_, adapter)| adapter.to_string().to_lowercase().contains(&words));
    let found = numbered.or_else(|| if words.len() > 1 { named() } else { None });
    found.map(|(address, _)| address.clone()).ok_or_else(|| {
        let list = (0..).zip(adapters()).map(|(number, adapter)| format!("{number}: {adapter}"));
        format!(
            "no adapter matches `{choice}`; there are [{}]",
            list.collect::<Vec<_>>().join(", ")
        )
    })
}
