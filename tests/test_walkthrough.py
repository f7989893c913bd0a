"""Follows docs/walkthrough.md as it stands there, in two shells and Chromium.

The page's bold words are what the reader presses, its quotations are what the browser shows, and its `text` blocks are
what a terminal prints. With ATTEST_TEST_PICTURES=1 the test also retakes the pictures in docs/pictures. They
look best with the font Inter installed.
"""

import io
import os
import re
import signal
import subprocess
import sysconfig
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.services import ROOT, Process, Site, free_port, listening, wait_until

TAKES_PICTURES = os.environ.get("ATTEST_TEST_PICTURES") == "1"
WIDTH = 1100
PATIENCE_MS = 60_000


class Terminal(Process):
    """A shell in the clone, which ends at the first command that fails."""

    def __init__(self, site, name):
        self.log = site.folder / name
        variables = {key: value for key, value in site.env.items() if not key.startswith("ATTEST_")}
        variables["HOME"] = str(site.folder)
        with self.log.open("a") as output:
            streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
            super().__init__("bash", "-e", cwd=ROOT, env=variables, text=True, **streams)
        site.processes.append(self)

    def type(self, commands):
        print(commands, file=self.popen.stdin, flush=True)

    def run(self, commands):
        """Waits for the commands to end, and returns what they printed."""
        start = len(self.log.read_text())
        self.type(f"{commands}\necho FINISHED")
        self.wait_for("FINISHED", start)
        return self.log.read_text()[start:]

    def wait_for(self, pattern, start=0):
        def search():
            printed = self.log.read_text()[start:]
            assert self.popen.poll() is None, printed
            return re.search(pattern, printed)

        return wait_until(search)[0]


class Reader:
    """Works through the page, and fails where the test and the page part ways."""

    def __init__(self, text, page):
        self.page = page
        self.commands = re.findall(r"```sh\n(.*?)```", text, re.S)
        self.outputs = re.findall(r"```text\n(.*?)```", text, re.S)
        prose = " ".join(text.split())
        self.buttons = re.findall(r"\*\*(.*?)\*\*", prose)
        self.quotations = re.findall(r"“(.*?)”", prose)

    def next_commands(self):
        return self.commands.pop(0)

    def next_output(self):
        """Returns a pattern, in which an ellipsis stands for anything."""
        return "(?s)" + re.escape(self.outputs.pop(0)).replace("…", ".*?")

    def press(self, *names):
        for name in names:
            assert self.buttons.pop(0) == name
            button = self.page.get_by_role("button", name=name, exact=True)
            link = self.page.get_by_role("link", name=name, exact=True)
            button.or_(link).first.click()

    def download(self, name, folder):
        with self.page.expect_download() as download:
            self.press(name)
        download.value.save_as(folder / download.value.suggested_filename)

    def see(self, words):
        assert self.quotations.pop(0) == words
        expect(self.page.locator("main")).to_contain_text(words, timeout=PATIENCE_MS)

    def list_unread(self):
        return self.commands + self.outputs + self.buttons + self.quotations


def take_picture(page, name, first=None, last=None, left=0):
    """Keeps the page from the top of the element `first` to the bottom of `last`, with a margin."""
    if not TAKES_PICTURES:
        return

    page.wait_for_load_state()
    page.mouse.move(0, 0)
    top = max(0, first.bounding_box()["y"] - 14) if first else 0
    box = last.bounding_box()
    clip = {"x": left, "y": top, "width": WIDTH - left, "height": box["y"] + box["height"] + 14 - top}
    picture = Image.open(io.BytesIO(page.screenshot(full_page=True, clip=clip)))
    path = ROOT / f"docs/pictures/{name}.png"
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path, optimize=True)
    assert path.stat().st_size < 80_000


def take_picture_of_demo(site, page):
    site.env["XDG_DATA_HOME"] = str(site.folder / "demo")
    site.serve("--demo")
    page.goto(re.search(r"http\S+/sign-in/link/\S+", site.log)[0])
    page.get_by_role("button", name="Sign in").click()
    take_picture(page, "demo", last=page.locator(".beside"))


@pytest.fixture
def home(tmp_path):
    """The reader's home folder, as a site that ends the processes that were started in it."""
    with Site(tmp_path / "home") as site:
        yield site


@pytest.mark.slow
def test_a_newcomer_can_follow_the_walkthrough(home, browser):
    port = free_port()
    text = (ROOT / "docs/walkthrough.md").read_text().replace("8000", str(port))
    page = browser.new_page(viewport={"width": WIDTH, "height": 800}, locale="en-GB")
    page.set_default_timeout(PATIENCE_MS)
    reader = Reader(text, page)
    trial = home.folder / "attest-trial"
    downloads = home.folder / "Downloads"

    # 1. Installing needs the network, so the suite's own virtualenv stands in for the new one.
    make_virtualenv, activate, install = reader.next_commands().splitlines()
    assert make_virtualenv.endswith("venv ~/attest-trial/venv") and install.startswith("pip install")
    (trial / "venv/bin").mkdir(parents=True)
    (trial / "venv/bin/activate").write_text(f'PATH="{sysconfig.get_path("scripts")}:$PATH"')
    first = Terminal(home, "first")
    first.run(activate)

    # 2. Start an empty installation.
    first.type(reader.next_commands())
    link = first.wait_for(reader.next_output()).split()[-1]
    wait_until(lambda: listening(port))

    # 3. Create the first admin.
    page.goto(link)
    page.get_by_label("Your e-mail address").fill("ada@example.org")
    page.get_by_label("Your name").fill("Ada Example")
    page.get_by_label("Password").fill("twelve characters")
    take_picture(page, "first-admin", page.locator(".card"), page.locator(".card"))
    reader.press("Create the admin and sign in")
    reader.see("No document is tracked yet")

    # 4. Bring in a register.
    reader.press("Add a source", "Upload a table")
    page.locator("[type=file]").set_input_files(ROOT / "examples/register.csv")
    reader.press("Preview")
    reader.see("Nothing is saved until you import.")
    reader.press("Import")
    reader.see("register.csv is imported: 6 added; 3 reviews; 0 problems.")
    reader.press("Open the register")
    reader.see("Lapsed")
    assert page.locator("tbody tr", has_text="Lapsed").filter(has_text="grace@example.org").count() == 2
    take_picture(page, "register", last=page.locator(".card", has=page.locator("table")))

    # 5. Answer the first digest. `attest remind` does at once what the server would do within half a minute.
    variables = {"ATTEST_DATA_DIR": str(trial / "data"), "ATTEST_EMAIL_URL": "consolemail://"}
    with Site(home.folder / "remind", **variables) as impatient, first.log.open("a") as screen:
        screen.write(impatient.run("remind").stdout)
    digest = first.wait_for(reader.next_output())
    page.goto(re.search(r"http\S+", digest)[0])
    reader.see("Answers are recorded in the name of grace@example.org.")
    reader.see("Attest does not know which text was reviewed")
    reader.see("Remote access standard")
    take_picture(page, "review", page.locator("h1"), page.locator(".card").last)
    reader.press("Still current")
    page.get_by_text("2 of 2").wait_for()
    reader.see("Setting up your home network")
    page.get_by_label("Comment").fill("The router has been replaced.")
    reader.press("Needs changes")
    reader.see("All done. Thank you.")
    page.goto(f"http://127.0.0.1:{port}/documents")

    # 6 and 7. Ask the doctor, and rerank a search.
    second = Terminal(home, "second")
    for _step in (6, 7):
        printed = second.run(reader.next_commands())
        assert re.search(reader.next_output(), printed), printed
    reader.press("Register", "Remote access standard")
    reader.see("from an e-mail link")
    reader.see("Its factor is 1.100")
    chart = page.locator(".card", has_text="Its factor is")
    take_picture(page, "factor", chart, chart, left=page.locator("main").bounding_box()["x"])

    # 8. Download an audit pack and verify it.
    reader.press("Exports", "Proof")
    reader.download("Download the public key", downloads)
    reader.download("Download a checkpoint", downloads)
    reader.press("Audit pack")
    reader.download("Download the pack", downloads)
    printed = second.run(reader.next_commands())
    assert re.search(reader.next_output(), printed), printed
    with zipfile.ZipFile(next(downloads.glob("*.zip"))) as pack:
        page.goto(f"file://{pack.extract('summary.html', downloads)}")
    assert "Remote access standard" in page.inner_text("body")
    take_picture(page, "pack-summary", last=page.locator("table"))

    # 9. Stop and clean up. Nothing was kept outside the trial's folder.
    os.killpg(first.popen.pid, signal.SIGINT)
    wait_until(lambda: not first.children())
    assert not listening(port)
    second.run(reader.next_commands())
    assert not trial.exists() and not (home.folder / ".local").exists()
    assert "Traceback" not in first.log.read_text()
    assert reader.list_unread() == []

    if TAKES_PICTURES:
        take_picture_of_demo(home, page)
