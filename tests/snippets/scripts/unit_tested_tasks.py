import unittest, os, shutil, tempfile, glob, re, csv, json, hashlib, zipfile, tarfile, random, string, time, base64, binascii, codecs, io, sys
from unittest.mock import patch, mock_open, MagicMock, call, Mock, ANY, PropertyMock
from pathlib import Path
from datetime import datetime, timezone, timedelta
from collections import Counter
def task(d, pat):
    out = []
    for f in sorted(os.listdir(d)):
        if re.match(pat, f):
            shutil.move(os.path.join(d, f), os.path.join(d, 'x_' + f)); out.append(f)
    return out
def size(d):
    return sum(os.path.getsize(os.path.join(d, f)) for f in os.listdir(d) if os.path.isfile(os.path.join(d, f)))
class T(unittest.TestCase):
    def setUp(self):
        self.d = tempfile.mkdtemp(); self.addCleanup(shutil.rmtree, self.d, ignore_errors=True)
        for n in 'a.txt b.csv c.json'.split(): Path(self.d, n).write_text(n)
    def test_move(self): self.assertEqual(task(self.d, r'.*\.txt'), ['a.txt'])
    @patch('shutil.move')
    @patch('os.listdir', return_value=['q.txt'])
    def test_mock(self, l, m):
        task('/nope', '.*'); m.assert_called_once_with('/nope/q.txt', '/nope/x_q.txt')
    @patch('os.path.getsize', side_effect=[1, 2])
    @patch('os.path.isfile', return_value=True)
    @patch('os.listdir', return_value=['a', 'b'])
    def test_size(self, *m): self.assertEqual(size('/z'), 3)
    def test_stat_mock(self):
        with patch('os.stat') as s:
            s.return_value.st_size = 7
            self.assertEqual(os.path.getsize('/nothing'), 7)
    def test_exists_mock_makedirs(self):
        with patch('os.path.exists', return_value=False), patch('os.makedirs') as m:
            if not os.path.exists(self.d): os.makedirs(self.d)
            m.assert_called()
    def test_perm(self):
        p = os.path.join(self.d, 'a.txt'); os.chmod(p, 0o444)
        self.assertEqual(oct(os.stat(p).st_mode)[-3:], '444')
    def test_mock_open(self):
        with patch('builtins.open', mock_open(read_data='a,b\n1,2\n')) as m:
            with open('f') as f: self.assertEqual(list(csv.reader(f)), [['a','b'],['1','2']])
        m.assert_called_once_with('f')
    def test_mock_open_err(self):
        with patch('builtins.open', side_effect=PermissionError('x')), self.assertRaises(PermissionError): open('a')
    def test_main_patch(self):
        with patch(__name__ + '.size', return_value=4): self.assertEqual(size(1), 4)
        with patch(f'{__name__}.datetime') as d:
            d.now.return_value = 5; self.assertEqual(datetime.now(), 5)
        with patch('__main__.open', mock_open(read_data='z'), create=True): self.assertEqual(open('k').read(), 'z')
        with patch('__main__.open', mock_open(read_data='y')): self.assertEqual(open('k').read(), 'y')
    def test_random(self):
        with patch('random.randint', return_value=3), patch('random.choice', side_effect=lambda x: x[0]), patch('time.time', return_value=1.0), patch('time.sleep'):
            self.assertEqual((random.randint(0, 9), random.choice('ab'), time.time(), time.sleep(99) and 1), (3, 'a', 1.0, 1))
        random.seed(42); self.assertEqual(random.sample(range(100), 3), [81, 14, 3])
    def test_path_patch(self):
        with patch('pathlib.Path.exists', return_value=True), patch.object(Path, 'is_file', return_value=True), patch('pathlib.Path.iterdir', return_value=[]):
            self.assertTrue(Path('/no').exists())
    def test_path_open(self):
        with patch('pathlib.Path.open', mock_open(read_data='hi')): self.assertEqual(Path('x').open().read(), 'hi')
    def test_env(self):
        with patch.dict(os.environ, {'A': '1'}), patch.dict('os.environ', {'B': '2'}): self.assertEqual(os.getenv('A') + os.environ['B'], '12')
        self.assertIsNone(os.getenv('A'))
    def test_stdout(self):
        with patch('sys.stdout', new_callable=io.StringIO) as o: print('x')
        self.assertEqual(o.getvalue(), 'x\n')
        with patch('builtins.print') as p: print(1, 2)
        p.assert_called_with(1, 2)
        with patch('builtins.input', side_effect=['1', '2']): self.assertEqual(input() + input('p'), '12')
        with patch('sys.argv', ['p', '-x']): self.assertEqual(sys.argv[1], '-x')
        with patch('sys.exit') as e: sys.exit(2)
        with patch('sys.stdin', io.StringIO('k\n')): self.assertEqual(input(), 'k')
    def test_archives(self):
        a = shutil.make_archive(os.path.join(tempfile.mkdtemp(), 'z'), 'zip', self.d)
        self.assertEqual(sorted(zipfile.ZipFile(a).namelist()), ['a.txt', 'b.csv', 'c.json'])
        t = shutil.make_archive(os.path.join(tempfile.mkdtemp(), 'z'), 'gztar', self.d)
        o = tempfile.mkdtemp(); shutil.unpack_archive(t, o); self.assertEqual(len(os.listdir(o)), 3)
        with patch('zipfile.ZipFile') as z:
            with zipfile.ZipFile('x', 'w') as f: f.write('a')
        with self.assertRaises(zipfile.BadZipFile): zipfile.ZipFile(os.path.join(self.d, 'a.txt'))
    def test_copy(self):
        o = os.path.join(tempfile.mkdtemp(), 'c'); shutil.copytree(self.d, o); shutil.copy2(o + '/a.txt', o + '/z')
        os.utime(o + '/z', (1e9, 1e9)); self.assertEqual(datetime.fromtimestamp(os.path.getmtime(o + '/z'), timezone.utc).year, 2001)
        self.assertEqual(len(glob.glob(o + '/**/*', recursive=True)), 4); self.assertEqual(len(list(Path(o).rglob('*.txt'))), 1)
    def test_hash(self):
        with open(self.d + '/a.txt', 'rb') as f: self.assertEqual(hashlib.file_digest(f, 'md5').hexdigest(), hashlib.md5(b'a.txt').hexdigest())
    def test_named(self):
        with tempfile.NamedTemporaryFile('w+', suffix='.csv', delete=False, newline='') as f: csv.writer(f).writerow([1, 'é'])
        self.assertEqual(open(f.name, encoding='utf-8').read(), '1,é\n'); os.unlink(f.name)
        with tempfile.TemporaryFile() as f: f.write(b'a'); f.seek(0); self.assertEqual(f.read(), b'a')
        with tempfile.SpooledTemporaryFile(max_size=2) as f: f.write(b'abc'); f.seek(0); self.assertEqual(f.read(), b'abc')
        fd, p = tempfile.mkstemp(); os.write(fd, b'x'); os.close(fd); os.remove(p)
    def test_enc(self):
        for e in 'utf-16 cp1251 latin-1 utf-8-sig ascii utf-32 shift_jis'.split():
            with open(self.d + '/e', 'w', encoding=e) as f: f.write('abc\n')
            with codecs.open(self.d + '/e', 'r', e) as f: self.assertEqual(f.read(), 'abc\n')
        self.assertEqual(codecs.encode('abc', 'rot_13'), 'nop'); self.assertEqual(codecs.decode('61', 'hex'), b'a')
    def test_logs(self):
        import logging
        with self.assertLogs(level='INFO') as c: logging.info('hi %s', 1)
        self.assertEqual(c.output, ['INFO:root:hi 1'])
        with patch('logging.error') as e: logging.error('x')
    def test_warns(self):
        import warnings
        with self.assertWarns(DeprecationWarning): warnings.warn('x', DeprecationWarning)
        with warnings.catch_warnings(record=True) as w:
            warnings.simplefilter('always'); warnings.warn('y'); self.assertEqual(len(w), 1)
    def test_sub(self):
        for i in range(2):
            with self.subTest(i=i): self.assertAlmostEqual(i, i + 1e-9)
        self.assertCountEqual([1, 2], [2, 1]); self.assertRegex('ab', 'b'); self.assertDictEqual({}, {})
        with self.assertRaisesRegex(FileNotFoundError, 'No such file'): open('/nonexistent/f')
    def test_autospec(self):
        with patch('os.remove', autospec=True) as r, patch('json.dump', autospec=True), patch('shutil.copy', autospec=True), patch('csv.writer'), patch('csv.DictReader', autospec=True): os.remove('a')
        m = MagicMock(spec=Path); m.name = 'a'; self.assertIsInstance(m, Path)
        m = Mock(spec=os.stat_result); m = Mock(spec=os); m = MagicMock(spec=io.TextIOWrapper)
    def test_walk(self):
        with patch('os.walk', return_value=[('/r', [], ['a'])]): self.assertEqual(list(os.walk('.'))[0][2], ['a'])
        with patch('os.scandir') as s: s.return_value.__enter__.return_value = []
        with patch('glob.glob', return_value=['a']), patch('os.rename'), patch('os.getcwd', return_value='/q'), patch('os.urandom', return_value=b'1'): pass
    def test_urandom_secrets(self):
        with patch('secrets.token_hex', return_value='a'), patch('uuid.uuid4'), patch('datetime.datetime') as d: pass
    def test_getcwd_mock(self):
        with patch('os.getcwd', return_value='/q'): self.assertEqual(os.path.abspath('a'), '/q/a')
    def test_path_stat_mock(self):
        with patch('os.path.isdir', return_value=True), patch('os.mkdir', side_effect=FileExistsError): os.makedirs('/zz', exist_ok=True)
    def test_rmtree_mock(self):
        with patch('os.rename', side_effect=PermissionError('no')), self.assertRaises(PermissionError): Path(self.d, 'a.txt').rename('b')
    def test_time_mock_logging(self):
        with patch('time.localtime', return_value=time.gmtime(0)): self.assertEqual(time.strftime('%Y', time.localtime()), '1970')
    def test_syspath(self):
        sys.path.append('/a'); self.assertIn('/a', sys.path); sys.path.remove('/a')
    def test_disk(self):
        self.assertEqual(os.path.expanduser('~x1'), '~x1'); Path.home(); Path.cwd(); shutil.which('ls-none'); shutil.get_terminal_size()
r = unittest.TextTestRunner(io.StringIO()).run(unittest.defaultTestLoader.loadTestsFromTestCase(T))
for t, tb in r.failures + r.errors: print(t, tb[-400:])
print(r.testsRun)
