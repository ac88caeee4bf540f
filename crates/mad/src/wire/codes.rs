//! The codes in a MAD's common header.

/// Declares an enum that keeps the codes that it has no name for.
macro_rules! codes {
    ($(#[$doc:meta])* pub enum $name:ident { $($(#[$about:meta])* $variant:ident = $code:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$about])* $variant,)+
            Unknown(u8),
        }

        impl From<u8> for $name {
            fn from(code: u8) -> Self {
                match code {
                    $($code => Self::$variant,)+
                    other => Self::Unknown(other),
                }
            }
        }

        impl From<$name> for u8 {
            fn from(value: $name) -> Self {
                match value {
                    $($name::$variant => $code,)+
                    $name::Unknown(other) => other,
                }
            }
        }
    };
}

codes! {
    /// MgmtClass.
    pub enum Class {
        /// An SMP that is routed by LID.
        LidRouted = 0x01,
        /// Subnet administration: the SA.
        Administration = 0x03,
        Performance = 0x04,
        /// An SMP that carries its own route.
        Directed = 0x81,
    }
}

impl Class {
    pub fn is_smp(self) -> bool {
        matches!(self, Self::LidRouted | Self::Directed)
    }

    pub fn version(self) -> u8 {
        if self == Self::Administration { 2 } else { 1 }
    }
}

codes! {
    pub enum Method {
        Get = 0x01,
        Set = 0x02,
        Trap = 0x05,
        Report = 0x06,
        TrapRepress = 0x07,
        GetTable = 0x12,
        GetTraceTable = 0x13,
        GetMulti = 0x14,
        Delete = 0x15,
        GetResp = 0x81,
        ReportResp = 0x86,
        GetTableResp = 0x92,
        GetMultiResp = 0x94,
        DeleteResp = 0x95,
    }
}

impl Method {
    const RESPONSE_BIT: u8 = 0x80;

    pub fn is_response(self) -> bool {
        u8::from(self) & Self::RESPONSE_BIT != 0 || self == Self::TrapRepress
    }

    /// The method that answers this one.
    pub fn response(self) -> Self {
        match self {
            Self::Set => Self::GetResp,
            Self::Trap | Self::TrapRepress => Self::TrapRepress,
            Self::GetTraceTable => Self::GetTableResp,
            other => (u8::from(other) | Self::RESPONSE_BIT).into(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Status(pub u16);

impl Status {
    pub const OK: Self = Self(0);
    pub const BUSY: Self = Self(1);
    pub const REDIRECT: Self = Self(2);
    pub const BAD_VERSION: Self = Self(1 << 2);
    pub const UNSUPPORTED_METHOD: Self = Self(2 << 2);
    /// The method is known, but not with this attribute.
    pub const UNSUPPORTED: Self = Self(3 << 2);
    pub const INVALID_VALUE: Self = Self(7 << 2);

    // The SA's own.
    pub const NO_RESOURCES: Self = Self(0x0100);
    pub const INVALID_REQUEST: Self = Self(0x0200);
    pub const NO_RECORDS: Self = Self(0x0300);
    pub const TOO_MANY_RECORDS: Self = Self(0x0400);
    pub const INVALID_GID: Self = Self(0x0500);
    pub const TOO_FEW_COMPONENTS: Self = Self(0x0600);

    /// Whether the node lacks the class, the method or the attribute.
    pub fn is_unsupported(self) -> bool {
        matches!(self.0 >> 2 & 7, 1..=3)
    }
}
