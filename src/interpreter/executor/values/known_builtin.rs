//! The builtin functions and methods that the executor recognises. `builtins/` has their fast
//! paths.

/// Defines [`KnownBuiltin`] from a list of names under the module or native type that has them.
macro_rules! known_builtins {
    (
        functions { $($module:literal { $($function:ident $function_name:literal)* })* }
        methods { $($class:literal { $($method:ident $method_name:literal)* })* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(usize)]
        pub enum KnownBuiltin {
            $($($function,)*)*
            $($($method,)*)*
        }

        pub const FUNCTIONS: &[(&str, &[(&str, KnownBuiltin)])] =
            &[$(($module, &[$(($function_name, KnownBuiltin::$function)),*])),*];

        impl KnownBuiltin {
            pub const COUNT: usize = [$($(Self::$function,)*)* $($(Self::$method,)*)*].len();
            const FUNCTION_COUNT: usize = [$($(Self::$function,)*)*].len();

            pub fn of_method(class: &str, name: &str) -> Option<Self> {
                match (class, name) {
                    $($(($class, $method_name) => Some(Self::$method),)*)*
                    _ => None,
                }
            }

            #[inline(always)]
            pub fn is_method(self) -> bool {
                self as usize >= Self::FUNCTION_COUNT
            }
        }
    };
}

// None of these may look at its caller's frame or variables. Some have no fast path, and are listed
// only so that calling them needs no real frame.
known_builtins! {
    functions {
        "builtins" {
            Abs "abs" All "all" Any "any" Bin "bin" Bool "bool" Chr "chr" Divmod "divmod"
            Enumerate "enumerate" Float "float" Format "format" Frozenset "frozenset" Hash "hash"
            Hex "hex" Int "int" IsInstance "isinstance" Len "len" List "list" Map "map" Max "max" Min "min"
            Next "next" Ord "ord" Pow "pow" Print "print" Range "range" Repr "repr"
            Reversed "reversed" Round "round" Set "set" Sorted "sorted" Str "str" Sum "sum"
            Tuple "tuple" Type "type" Zip "zip"
        }
        "math" {
            Atan2 "atan2" Ceil "ceil" Cos "cos" Exp "exp" Fabs "fabs" Floor "floor" Gcd "gcd"
            Hypot "hypot" Isqrt "isqrt" Log "log" Log2 "log2" Sin "sin" Sqrt "sqrt"
        }
        "_heapq" { HeapPop "heappop" HeapPush "heappush" }
        "_bisect" { BisectLeft "bisect_left" BisectRight "bisect_right" }
    }
    methods {
        "list" { Append "append" Extend "extend" Pop "pop" Sort "sort" }
        "dict" { Get "get" Items "items" Keys "keys" SetDefault "setdefault" Values "values" }
        "set" { Add "add" }
        "deque" { PopFront "popleft" PushBack "append" PushFront "appendleft" }
        "int" { BitLength "bit_length" }
        "str" {
            Count "count" Find "find" LeftStrip "lstrip" Replace "replace" RightStrip "rstrip"
            Split "split" EndsWith "endswith" IsAlnum "isalnum" IsAlpha "isalpha" IsDigit "isdigit"
            IsLower "islower" IsSpace "isspace" IsUpper "isupper" Join "join" Lower "lower"
            StartsWith "startswith" Strip "strip" Upper "upper"
        }
    }
}
