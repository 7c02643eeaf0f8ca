"""Packages, and the routes with which a `Listener` serves them as a registry."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile


def _tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def npm_package(registry, name, code):
    """Returns its entry for a lock file."""
    manifest = {"name": name, "version": "1.0.0"}
    tarball = _tarball({"package/package.json": json.dumps(manifest), "package/index.js": code})
    path = f"/{name}/-/package-1.0.0.tgz"
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(tarball).digest()).decode()
    version = manifest | {"dist": {"tarball": registry.url + path, "integrity": integrity}}
    listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    registry.routes |= {path: tarball, "/" + name.replace("/", "%2f"): json.dumps(listing).encode()}
    return {"version": "1.0.0", "resolved": registry.url + path, "integrity": integrity}


def python_package(registry, name, code):
    info, wheel = f"{name}-1.0.dist-info", io.BytesIO()
    files = {
        f"{name}.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
        archive.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in (*files, f"{info}/RECORD")))
    file, digest = f"{name}-1.0-py3-none-any.whl", hashlib.sha256(wheel.getvalue()).hexdigest()
    registry.routes |= {
        f"/simple/{name}/": f'<a href="/{file}#sha256={digest}">{file}</a>'.encode(),
        f"/{file}": wheel.getvalue(),
    }


def crate(registry, name, code):
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'
    packed = _tarball({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": code})
    entry = {
        "name": name,
        "vers": "1.0.0",
        "deps": [],
        "features": {},
        "cksum": hashlib.sha256(packed).hexdigest(),
    }
    registry.routes |= {
        "/config.json": json.dumps({"dl": f"{registry.url}/crates"}).encode(),
        f"/{name[:2]}/{name[2:4]}/{name}": json.dumps(entry).encode(),
        f"/crates/{name}/1.0.0/download": packed,
    }
