import bz2
import fileinput
import gzip
import io
import lzma
import os
import shutil
import tarfile
import zipfile

os.mkdir("data")
for name in "one", "two":
    with open(f"data/{name}.txt", "w") as file:
        file.write(f"{name}\n" * 3)
for module in gzip, bz2, lzma:
    with module.open("packed", "wt") as file:
        file.write("line\n" * 300_000)
    print(sum(1 for _ in module.open("packed", "rt")), module.decompress(module.compress(b"abc" * 9)))
for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA:
    with zipfile.ZipFile("a.zip", "w", method) as archive:
        archive.write("data/one.txt")
        archive.writestr("more/x", "x" * 50)
    with zipfile.ZipFile("a.zip") as archive:
        archive.extractall("out")
        print(archive.namelist(), archive.testzip(), open("out/data/one.txt").read().split())
for kind in "", ":gz", ":bz2", ":xz":
    with tarfile.open("a.tar", "w" + kind) as archive:
        archive.add("data")
    with tarfile.open("a.tar") as archive:
        archive.extractall("untarred", filter="data")
        print(archive.getnames(), archive.extractfile("data/two.txt").readline())
shutil.unpack_archive(shutil.make_archive("bundle", "gztar", "data"), "unpacked")
print(sorted(os.listdir("unpacked")), zipfile.is_zipfile(io.BytesIO(b"no")))
print([(fileinput.filelineno(), line) for line in fileinput.input(["data/one.txt", "data/two.txt"])][2:4])
for damaged in lambda: gzip.decompress(b"no"), lambda: bz2.decompress(b"no"), lambda: lzma.decompress(b"no" * 9):
    try:
        damaged()
    except Exception as error:
        print(type(error).__name__)
