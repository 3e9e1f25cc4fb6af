//! Gives the shared library a name of its own, so that programs do not record where it was built.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let option = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux" | "android" | "freebsd") => "-soname,libtokenrail_c.so",
        Ok("macos" | "ios") => "-install_name,@rpath/libtokenrail_c.dylib",
        _ => return,
    };
    println!("cargo::rustc-cdylib-link-arg=-Wl,{option}");
}
