//! The methods that register a function alike on a sandbox's builder and on a snippet.

/// For a type with a field `functions`. `function` and `dynamic_function` are not here, since a
/// snippet's may borrow and a sandbox's may not.
macro_rules! function_methods {
    () => {
        /// Lets the code call `name`, with any arguments. Each call is an event of the
        /// [`Run`](crate::Run), for its caller to answer. Under `run` and `run_async`, where nobody
        /// can, it raises `RuntimeError`.
        pub fn declare_function(self, name: impl Into<String>) -> Self {
            self.with(Function::new(name, Handler::Declared))
        }

        /// Like [`function`](Self::function), for one that the code `await`s, so that its calls
        /// overlap. The closure is called on other threads, so it cannot borrow.
        ///
        /// A run has up to 64 in flight, and more wait their turn. Cancelling a task drops the future
        /// of an async closure. A blocking one gets a thread for each call, which is left to finish.
        pub fn awaitable_function<Shape, const N: usize>(
            self,
            name: impl Into<String>,
            parameters: [&str; N],
            function: impl HostFunction<Shape, N> + Send + Sync + 'static,
        ) -> Self {
            self.with(Function::new(name, Handler::typed(parameters, function)).awaitable())
        }

        /// Like [`awaitable_function`](Self::awaitable_function), for a [`DynamicFunction`].
        pub fn awaitable_dynamic_function<Shape>(
            self,
            name: impl Into<String>,
            parameters: impl IntoIterator<Item: Into<String>>,
            function: impl DynamicFunction<Shape> + Send + Sync + 'static,
        ) -> Self {
            self.with(Function::new(name, Handler::dynamic(parameters, function)).awaitable())
        }

        /// Like [`declare_function`](Self::declare_function), for one that the code `await`s.
        /// Cancelling a task [withdraws](crate::Event::Withdrawn) its call.
        pub fn declare_awaitable_function(self, name: impl Into<String>) -> Self {
            self.with(Function::new(name, Handler::Declared).awaitable())
        }
    };
}

pub(crate) use function_methods;
