//! The macro that turns the table into types and methods.

use super::isolation::Isolation;
use super::kind::{Kind, SettingValue};

/// A row of the table, as data.
pub(super) struct Row {
    pub name: &'static str,
    pub help: &'static str,
    pub default: fn() -> SettingValue,
    pub kind: Kind,
    pub levels: &'static [Isolation],
    pub per_run: bool,
    pub method: &'static str,
}

/// Generates the enums `Setting` and `Limit`, each struct with a field for each of its rows, and
/// for each group of rows a macro that its type calls to get their methods.
macro_rules! settings {
    ($(
        $(#[$attribute:meta])*
        pub struct $Struct:ident {$(
            $methods:ident for $Owner:ident {$(
                #[doc = $help:literal]
                $(#[doc = $details:literal])*
                $Variant:ident($field:ident: $Type:ty = $default:expr) {
                    kind: $kind:expr, levels: $levels:expr, per_run: $per_run:literal,
                    method: $method:ident $(($($parameter:tt)+))? $(, stops: $summary_phrase:literal)?
                }
            )*}
        )*}
    )*) => {
        /// A limit or an option.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Setting { $($($( #[doc = $help] $Variant, )*)*)* }

        impl Setting {
            pub const ALL: &[Self] = &[$($($( Self::$Variant, )*)*)*];

            pub(super) fn row(self) -> &'static Row {
                static ROWS: &[Row] = &[$($($( Row {
                    name: stringify!($field),
                    help: $help,
                    default: || <$Type>::to_value(&$default),
                    kind: $kind,
                    levels: $levels,
                    per_run: $per_run,
                    method: concat!(stringify!($Owner), "::", stringify!($method)),
                }, )*)*)*];
                &ROWS[self as usize]
            }
        }

        /// A limit that ends a run.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Limit { $($($($(
            #[doc = concat!("The snippet ", $summary_phrase, " than its `", stringify!($field), "`.")]
            $Variant,
        )?)*)*)* }

        impl Limit {
            /// Each with its setting, and with what a snippet did to meet it.
            pub(crate) const ALL: &[(Self, Setting, &str)] =
                &[$($($($( (Self::$Variant, Setting::$Variant, $summary_phrase), )?)*)*)*];
        }

        $(
            $(#[$attribute])*
            pub struct $Struct { $($(
                #[doc = $help] $(#[doc = $details])*
                pub $field: $Type,
            )*)* }

            impl Default for $Struct {
                fn default() -> Self {
                    Self { $($( $field: $default, )*)* }
                }
            }

            #[doc(hidden)]
            impl $Struct {
                pub const SETTINGS: &[Setting] = &[$($( Setting::$Variant, )*)*];

                /// The value of the field for `setting`, if this struct has one.
                pub fn get(&self, setting: Setting) -> SettingValue {
                    match setting {
                        $($( Setting::$Variant => self.$field.to_value(), )*)*
                        _ => SettingValue::None,
                    }
                }

                /// Sets the field for `setting`, if this struct has one and `value` is of its kind.
                pub fn set(&mut self, setting: Setting, value: &SettingValue) {
                    match setting {
                        $($( Setting::$Variant => if let Some(value) = <$Type>::from_value(value) {
                            self.$field = value;
                        } )*)*
                        _ => {}
                    }
                }
            }

            $(
                macro_rules! $methods {
                    () => {$(
                        $crate::config::method! {
                            $Variant, $method $(($($parameter)+))?, $help $($details)*
                        }
                    )*};
                }
                pub(crate) use $methods;
            )*
        )*
    };
}
pub(super) use settings;

/// One row's method, for a type that has the field `config`.
macro_rules! method {
    ($Variant:ident, $method:ident, $($doc:literal)*) => {};
    ($Variant:ident, $method:ident(impl Into<$Type:ty>), $($doc:literal)*) => {
        $(#[doc = $doc])*
        pub fn $method(mut self, value: impl Into<$Type>) -> Self {
            self.config.set($crate::config::Setting::$Variant, value.into());
            self
        }
    };
    ($Variant:ident, $method:ident($Type:ty), $($doc:literal)*) => {
        $(#[doc = $doc])*
        pub fn $method(mut self, value: $Type) -> Self {
            self.config.set($crate::config::Setting::$Variant, value);
            self
        }
    };
}
pub(crate) use method;
