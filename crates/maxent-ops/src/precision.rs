use std::cell::Cell;

use burn::tensor::Device;
use serde::{Deserialize, Serialize};

thread_local! {
    static CURRENT: Cell<Precision> = const { Cell::new(Precision::F32) };
}

/// The inputs of the matrix products in a [`dense_stack`](crate::dense_stack). Their sums, and all
/// other numbers, are f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Precision {
    /// As they are.
    #[default]
    F32,
    /// Rounded to 8 significant bits, where the device [can](Self::has_bf16) and no side of the
    /// product is shorter than 32.
    Bf16,
    /// Left for a trainer to choose. Until it has, f32.
    Auto,
}

impl Precision {
    /// Runs `work` with this precision for the passes that it starts on this thread, forwards and
    /// back. Outside, it is f32.
    pub fn scope<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Precision);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(self));
        work()
    }

    #[cfg(feature = "flex")]
    pub(crate) fn current() -> Self {
        CURRENT.get()
    }

    /// Whether `device` has bf16 products: flex does, on a CPU with AVX-512 BF16.
    pub fn has_bf16(device: &Device) -> bool {
        cfg_select! {
            all(feature = "flex", target_arch = "x86_64") => {
                crate::cpu::bf16::is_available() && device.clone().without_autodiff() == Device::flex()
            }
            _ => {
                let _ = device;
                false
            }
        }
    }

    /// Whether they are also known to be faster there, which has been measured only on AMD's CPUs.
    pub fn gains_from_bf16(device: &Device) -> bool {
        cfg_select! {
            target_arch = "x86_64" => Self::has_bf16(device) && std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Auth",
            _ => Self::has_bf16(device),
        }
    }
}
