import errno
import fnmatch
import glob
import os
import shutil
import stat
import tempfile
from pathlib import Path, PurePosixPath, PureWindowsPath


def failure(action):
    try:
        action()
    except OSError as error:
        print(type(error).__name__, errno.errorcode[error.errno], error)


os.makedirs("tree/a/b")
for name in "tree/one.txt", "tree/a/two.csv", "tree/a/b/three.txt", "tree/.hidden":
    Path(name).write_text(name)
print(sorted((top, sorted(dirs), sorted(files)) for top, dirs, files in os.walk("tree")))
print(sorted(glob.glob("tree/**/*.txt", recursive=True)), fnmatch.filter(["a.py", "b.c"], "*.py"))
print(sorted(map(str, Path("tree").rglob("*.*"))), sorted(os.listdir(b"tree")))
print(sorted((entry.name, entry.is_dir()) for entry in os.scandir("tree")))
os.symlink("a/two.csv", "tree/link")
os.link("tree/one.txt", "tree/twin")
print(Path("tree/link").read_text(), os.readlink("tree/link"), os.stat("tree/twin").st_nlink)
print(os.path.relpath(os.path.realpath("tree/link")), os.path.samefile("tree/twin", "tree/one.txt"))
os.chmod("tree/one.txt", 0o640)
os.utime("tree/one.txt", (1_000_000, 1_600_000_000.5))
status = os.stat("tree/one.txt")
print(stat.filemode(status.st_mode), status.st_size, status.st_mtime, status[stat.ST_MTIME])
shutil.copytree("tree", "copy", symlinks=True, ignore=shutil.ignore_patterns("*.hidden"))
print(os.path.getmtime("copy/one.txt"), os.path.islink("copy/link"), shutil.move("copy/a", "moved"))
print(Path("moved/b/../two.csv").exists(), Path("copy/link").exists(), os.path.lexists("copy/link"))

failure(lambda: os.mkdir("tree"))
failure(lambda: os.rmdir("tree"))
failure(lambda: os.remove("tree"))
failure(lambda: os.listdir("tree/one.txt"))
failure(lambda: os.rename("gone", "there"))
failure(lambda: os.rename("tree", "tree/a/inside"))
failure(lambda: os.replace("tree/one.txt", "moved"))
failure(lambda: os.stat("tree/one.txt/"))
failure(lambda: os.stat("gone/../tree"))
os.symlink("loop", "loop")
failure(lambda: open("loop"))
shutil.rmtree("tree")
os.chdir("moved")
print(sorted(os.listdir()), sorted(os.listdir("..")), Path.cwd().name)

with tempfile.TemporaryDirectory() as folder:
    target = Path(shutil.copy2("two.csv", folder))
    target.rename(target.with_suffix(".txt")).touch()
    print(os.listdir(folder), Path(shutil.move(folder + "/two.txt", ".")).name)
print(os.path.exists(folder))
with tempfile.NamedTemporaryFile("w+", suffix=".log") as file:
    file.write("kept")
    file.flush()
    print(open(file.name).read())
with tempfile.TemporaryFile() as file, tempfile.SpooledTemporaryFile(2) as spool:
    print(file.write(b"abc"), file.seek(1), file.read(), spool.write(b"long"))
descriptor, path = tempfile.mkstemp()
print(os.write(descriptor, b"12"), os.fstat(descriptor).st_size, os.close(descriptor), os.unlink(path))
print(PurePosixPath("a/b.tar.gz").suffixes, PureWindowsPath("c:/a/b").parent, Path("a").match("*"))
os.environ["MODE"] = "test"
print(os.getenv("MODE"), os.path.expandvars("$MODE"), os.sep, os.strerror(errno.ENOENT))
