//! Imports the caller's libraries, and the snippet's own files where `open` is granted. Both run as
//! snippet code.

use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::loading;
use super::views::Views;
use crate::allowlist::libraries::LibraryModule;
use crate::allowlist::names::is_dotted_name;
use crate::config::Limit;
use crate::file_ops::WORKSPACE;
use crate::interpreter::environment::files::natives::{is_folder, read_whole};
use crate::interpreter::environment::host::report_library;
use crate::interpreter::limits;
use crate::interpreter::limits::stop::{self, Halt};
use crate::interpreter::vm::{modules, text};

pub fn find(name: &str, views: &Views, vm: &VirtualMachine) -> PyResult<Option<PyObjectRef>> {
    let grants = &views.policy.grants;
    if !(grants.has_builtin("open") || grants.libraries.covers(name)) || !is_dotted_name(name) {
        return Ok(None);
    }
    if let Some(module) = views.modules.get_item_opt(name, vm)? {
        return Ok(Some(module));
    }
    let Some((parent, child)) = name.rsplit_once('.') else {
        return search(name, name, search_path(vm)?, views, vm);
    };
    stop::checkpoint(vm)?;
    let parent = if views.has(parent) {
        None
    } else {
        find(parent, views, vm)?
    };
    let Some(parent) = parent else {
        return Ok(None);
    };
    // Importing the package may have imported this submodule.
    if let Some(module) = views.modules.get_item_opt(name, vm)? {
        return Ok(Some(module));
    }
    let folders = vm.get_attribute_opt(&parent, "__path__")?;
    let module = search(name, child, folders, views, vm)?;
    if let Some(module) = &module {
        parent.set_attr(&vm.ctx.new_str(child), module.clone(), vm)?;
    }
    Ok(module)
}

/// Whether the workspace has a file or a folder for this module.
pub fn is_in_workspace(name: &str, views: &Views, vm: &VirtualMachine) -> PyResult<bool> {
    let base = format!("{WORKSPACE}/{}", name.replace('.', "/"));
    Ok(views.policy.grants.has_builtin("open")
        && (read_whole(&format!("{base}.py"), 1, vm)?.is_some() || is_folder(&base, vm)?))
}

/// `sys.path`, which does not exist until it is first used.
fn search_path(vm: &VirtualMachine) -> PyResult<Option<PyObjectRef>> {
    let path = vm.sys_module.dict().get_item_opt("path", vm)?;
    Ok(path.or_else(|| Some(vm.new_pyobj((WORKSPACE,)))))
}

fn search(
    name: &str,
    stem: &str,
    folders: Option<PyObjectRef>,
    views: &Views,
    vm: &VirtualMachine,
) -> PyResult<Option<PyObjectRef>> {
    let libraries = &views.policy.grants.libraries;
    if libraries.covers(name) {
        let load = |it: &LibraryModule| {
            report_library(&it.source);
            run(name, Some((&it.path, &it.source)), it.package(), views, vm)
        };
        return libraries.module(name).map(load).transpose();
    }
    let folders: Vec<PyObjectRef> =
        folders.map_or(Ok(Vec::new()), |folders| folders.try_to_value(vm))?;
    let mut bare_package = None;
    for folder in folders.iter().filter_map(|folder| text::of(folder)) {
        let base = format!("{}/{stem}", if folder.is_empty() { "." } else { &folder });
        for (path, package) in [
            (format!("{base}/__init__.py"), Some(base.as_str())),
            (format!("{base}.py"), None),
        ] {
            if let Some(source) = read_source(&path, vm)? {
                return run(name, Some((&path, &source)), package, views, vm).map(Some);
            }
        }
        if bare_package.is_none() && is_folder(&base, vm)? {
            bare_package = Some(base);
        }
    }
    bare_package
        .map(|folder| run(name, None, Some(&folder), views, vm))
        .transpose()
}

fn read_source(path: &str, vm: &VirtualMachine) -> PyResult<Option<String>> {
    let max_source = limits::current().max_source as usize;
    match read_whole(path, max_source + 1, vm)? {
        Some(bytes) if bytes.len() > max_source => {
            Err(stop::raise(Halt::Limit(Limit::MaxSource), vm))
        }
        bytes => bytes.map(String::from_utf8).transpose().map_err(|error| {
            let message = format!(
                "{path} is not UTF-8 ({}); save it as UTF-8",
                error.utf8_error()
            );
            vm.new_exception_msg(vm.ctx.exceptions.syntax_error.to_owned(), message.into())
        }),
    }
}

/// `file` is a path and its text, and `package` the folder of a package.
fn run(
    name: &str,
    file: Option<(&str, &str)>,
    package: Option<&str>,
    views: &Views,
    vm: &VirtualMachine,
) -> PyResult {
    loading::refuse(vm)?;
    let globals = vm.ctx.new_dict();
    let module = modules::new(name, globals.clone(), vm)?;
    let parent = name.rsplit_once('.').map_or("", |(parent, _)| parent);
    globals.set_item(
        "__package__",
        vm.new_pyobj(package.map_or(parent, |_| name)),
        vm,
    )?;
    if let Some(folder) = package {
        globals.set_item("__path__", vm.new_pyobj(vec![vm.new_pyobj(folder)]), vm)?;
    }
    views.modules.set_item(name, module.clone(), vm)?;
    if let Some((path, source)) = file {
        globals.set_item("__file__", vm.new_pyobj(path), vm)?;
        let code = (views.compile_file)(path, &crate::source::normalize(source), vm);
        let ran = code.and_then(|code| views.policy.run_as_snippet(code, &globals, vm));
        ran.inspect_err(|_| drop(views.modules.pop_item(name, vm)))?;
    }
    Ok(module)
}
