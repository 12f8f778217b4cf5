//! Macros that declare a form, and that give a public type serde through its forms.

/// Declares a form that refuses any key that it does not know.
///
/// - `versioned` puts the key `version` before the fields.
/// - `for Live` also converts to and from a live type with the same fields or variants, so a change
///   to that type stops the build here. Without it, implement [`Form`](super::Form) by hand.
/// - After an enum, `refuse { Variant(held) => "why" }` lists the live variants that cannot be saved.
///
/// The conversions are `#[inline]`, so that only programs that save or load compile them.
macro_rules! form {
    ($(#[$meta:meta])* versioned struct $($rest:tt)+) => {
        form!(@struct [version] $(#[$meta])* $($rest)+);
    };
    ($(#[$meta:meta])* struct $($rest:tt)+) => {
        form!(@struct [] $(#[$meta])* $($rest)+);
    };
    (@struct [$($version:ident)?] $(#[$meta:meta])* $name:ident $(<$t:ident>)? {
        $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)?
    }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields, bound = "")]
        $(#[$meta])*
        pub struct $name $(<$t: crate::float::Float>)? {
            $(pub $version: crate::format::forms::version::Version,)?
            $($(#[$field_meta])* pub $field: $type,)*
        }
    };
    (@struct [$($version:ident)?] $(#[$meta:meta])* $name:ident $(<$t:ident>)? for $live:ty {
        $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)?
    }) => {
        form!(@struct [$($version)?] $(#[$meta])* $name $(<$t>)? {
            $($(#[$field_meta])* $field: $type),*
        });

        const _: () = {
            use crate::format::forms::Form;
            type Live $(<$t>)? = $live;

            impl $(<$t: crate::float::Float>)? Form<$live> for $name $(<$t>)? {
                #[inline]
                fn of(live: &$live) -> crate::error::Result<Self> {
                    Ok(Self { $($version: Default::default(),)? $($field: Form::of(&live.$field)?),* })
                }

                #[inline]
                fn into_live(self) -> crate::error::Result<$live> {
                    Ok(Live { $($field: self.$field.into_live()?),* })
                }
            }
        };
    };
    ($(#[$meta:meta])* enum $name:ident for $live:ty {$(
        $(#[$variant_meta:meta])*
        $variant:ident $(($($item:ident: $item_type:ty),+))? $({ $($field:ident: $type:ty),+ })?
    ),+ $(,)?} $(refuse { $($refused:ident $(($held:ident))? => $why:expr),+ $(,)? })?) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$variant_meta])* $variant $(($($item_type),+))? $({ $($field: $type),+ })?,)+
        }

        const _: () = {
            use crate::format::forms::Form;
            type Live = $live;

            impl Form<Live> for $name {
                #[inline]
                fn of(live: &Live) -> crate::error::Result<Self> {
                    match live {
                        $(Live::$variant $(($($item),+))? $({ $($field),+ })? => Ok(
                            Self::$variant $(($(Form::of($item)?),+))? $({ $($field: Form::of($field)?),+ })?
                        ),)+
                        $($(Live::$refused { $(0: $held,)? .. } => Err(crate::error::Error::Unsupported($why.into())),)+)?
                    }
                }

                #[inline]
                fn into_live(self) -> crate::error::Result<Live> {
                    match self {
                        $(Self::$variant $(($($item),+))? $({ $($field),+ })? => Ok(
                            Live::$variant $(($($item.into_live()?),+))? $({ $($field: $field.into_live()?),+ })?
                        ),)+
                    }
                }
            }
        };
    };
}

/// Implements serde for a live type whose forms start with a version.
///
/// `Live: Old => New` writes `New`, and reads version 1 as an `Old` that it turns into a `New`.
/// `Live: Form` is for a type that has not changed. Generics go first, as in `[T: Float]`.
macro_rules! versioned {
    ([$($generics:tt)*] $live:ty: $old:ty => $new:ty) => {
        crate::format::forms::declare::through!([$($generics)*] $live, $new, |from| {
            crate::format::forms::declare::read_versioned!(from, $old => $new)
        });
    };
    ([$($generics:tt)*] $live:ty: $form:ty) => {
        versioned!([$($generics)*] $live: $form => $form);
    };
    ($($rest:tt)+) => {
        versioned!([] $($rest)+);
    };
}

/// Implements serde for a live type whose one form has no version.
macro_rules! unversioned {
    ([$($generics:tt)*] $live:ty: $form:ty) => {
        crate::format::forms::declare::through!([$($generics)*] $live, $form, |from| {
            <$form as serde::Deserialize>::deserialize(from)
        });
    };
    ($($rest:tt)+) => {
        unversioned!([] $($rest)+);
    };
}

/// Reads either version's form from a deserializer, and gives the newer one.
macro_rules! read_versioned {
    ($from:expr, $old:ty => $new:ty) => {{
        static KEYS: std::sync::OnceLock<Vec<&str>> = std::sync::OnceLock::new();
        crate::format::forms::version::read::<_, $old, $new>($from, &KEYS)
    }};
}

macro_rules! through {
    ([$($generics:tt)*] $live:ty, $form:ty, |$from:ident| $read:expr) => {
        impl<$($generics)*> serde::Serialize for $live {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                let form = <$form as crate::format::forms::Form<Self>>::of(self);
                serde::Serialize::serialize(&form.map_err(serde::ser::Error::custom)?, to)
            }
        }

        impl<'de, $($generics)*> serde::Deserialize<'de> for $live {
            fn deserialize<De: serde::Deserializer<'de>>(
                $from: De,
            ) -> std::result::Result<Self, De::Error> {
                crate::format::forms::Form::<Self>::into_live($read?).map_err(serde::de::Error::custom)
            }
        }
    };
}

pub(crate) use {form, read_versioned, through, unversioned, versioned};
