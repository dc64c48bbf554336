"""The playground's server and its command. Every request goes to a server that the test has started."""

import json
import signal
import subprocess
import sys
from http.client import HTTPConnection
from threading import Event, Thread
from urllib.parse import urlsplit

import pandas as pd
import pytest
from support import ROOT, close

import margins as mg
from margins.cli import main
from margins.playground.offer import make_offer
from margins.playground.server import LARGEST_REQUEST, PlaygroundServer


@pytest.fixture(scope="module")
def server():
    with PlaygroundServer(make_offer("xor")) as running:
        Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def fetch(port, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request(
        "GET" if body is None else "POST", path, body, {k.replace("_", "-"): v for k, v in headers.items()}
    )
    with connection.getresponse() as response:
        found = response.status, response.read().decode(), response.headers
    connection.close()
    return found


def test_it_serves_the_page_on_the_loopback_address_only(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    status, text, headers = fetch(server.port, f"/{server.token}/")
    assert status == 200 and "standalone.js" in text
    assert headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert fetch(server.port, f"/{server.token}/app.js")[2]["Content-Type"].startswith("text/javascript")
    assert fetch(server.port, f"/{server.token}/../server.py")[0] == 404


@pytest.mark.parametrize("body", [None, '{"kind": "offer"}'])
@pytest.mark.parametrize("path", ["/", "/ask", "/app.js", "/wrong/", "/wrong/ask", "//ask", "/%C3%A9/ask"])
def test_it_wants_its_token(server, path, body):
    status, text, _ = fetch(server.port, path, body)
    assert status == 403 and server.token not in text


@pytest.mark.parametrize(("host", "status"), [("localhost:1", 200), ("site.example", 403), ("localhost.example", 403)])
def test_it_checks_the_host_header(server, host, status):
    assert fetch(server.port, f"/{server.token}/ask", '{"kind": "ping"}', Host=host)[0] == status
    assert fetch(server.port, f"/{server.token}/", Host=host)[0] == status


@pytest.mark.parametrize(("length", "status"), [(str(LARGEST_REQUEST + 1), 413), ("9" * 5000, 413), ("-1", 411)])
def test_a_request_is_refused_by_its_length_before_it_is_read(server, length, status):
    assert fetch(server.port, f"/{server.token}/ask", "", Content_Length=length)[0] == status


@pytest.mark.parametrize("body", ["", "{", "[" * 50_000, b"\xff\xfe\xfd", "[]", '{"kind": "scene"}'], ids=range(6))
def test_nonsense_is_refused_and_the_server_goes_on(server, body):
    assert fetch(server.port, f"/{server.token}/ask", body)[0] == 400
    assert fetch(server.port, f"/{server.token}/ask", '{"kind": "ping"}')[:2] == (200, "{}")


def test_the_most_points_fit_in_a_request(server):
    state = server.answerer.offer.opening | {"points": [[-1 / 3e10, -1 / 7e10, -1]] * 500}
    request = {"kind": "scene", "state": state, "window": [0, 0, 1, 1], "spared": []}
    status, text, _ = fetch(server.port, f"/{server.token}/ask", json.dumps(request))
    assert status == 200 and json.loads(text)["reason"]["kind"] == "one_class"


@pytest.fixture
def start(monkeypatch):
    """Runs the command up to the point at which it would serve, and returns what it offers."""
    servers = []
    monkeypatch.setattr(PlaygroundServer, "serve_forever", lambda self: servers.append(self))
    monkeypatch.chdir(ROOT / "data")

    def run(flags):
        assert main(["playground", *flags.split()]) == 0
        return servers[-1].answerer.offer

    return run


def test_the_command_opens_the_address_that_it_prints(start, monkeypatch, capsys):
    opened, done = [], Event()
    monkeypatch.setattr("webbrowser.open", lambda url: (opened.append(url), done.set()))
    start("xor --no-browser")
    assert start("curved").opening["sample"] == "curved"
    assert done.wait(10) and len(opened) == 1 and opened[0] in capsys.readouterr().out.splitlines()[2]


def test_the_command_takes_a_file(start):
    flags = "--target Species --columns petal.width Sepal.Length --classes virginica versicolor --no-browser"
    offer = start(f"iris.csv {flags} --gamma 2 --budget 9")
    points, opening = offer.samples["own"], offer.opening
    assert points.X.iloc[0].to_dict() == {"Petal.Width": 1.4, "Sepal.Length": 7} and len(points.y) == 100
    assert [opening[key] for key in ("model", "kernel", "gamma", "setting")] == ["kernel_dual", "radial", 2, "budget"]
    assert opening["params"]["budget"] == 9 and opening["scale"]
    assert not start(f"iris.csv {flags} --no-scale").opening["scale"]


def test_a_file_keeps_its_labels_as_typed_and_needs_only_the_drawn_columns_complete(start, tmp_path):
    (file := tmp_path / "plants.csv").write_text("a,b,c,kind\n0,,0,01\n6,2,8,02\n9,,9,03\n1,5,1,03\n")
    opening = start(f"{file} --target kind --columns c a --classes 03 01 --no-browser").opening
    assert opening["classes"] == ["01", "03"] and opening["points"] == [[0, 0, -1], [9, 9, 1], [1, 1, 1]]
    assert main(["playground", str(file), *["--target", "kind", "--columns", "a", "b", "--classes", "01", "03"]]) == 2


def test_a_saved_state_opens_as_it_was_in_the_command_and_the_widget(start, tmp_path):
    X = pd.DataFrame({"长": [0.0, 2, 5], "b": [0.0, 0, 1]})
    widget = mg.Playground(X, ["01", "TRUE", "TRUE"], "nu_svm", {"nu": 0.3}, kernel=mg.kernels.Radial(2), language="zh")
    widget.save(file := tmp_path / "lesson.json")
    assert start(f"{file} --no-browser").opening == json.loads(file.read_bytes())
    again = mg.Playground(file)
    assert again.X.equals(X) and again.y.tolist() == ["01", "TRUE", "TRUE"]
    close(again.classifier.decision_function(X), widget.classifier.decision_function(X))
    with pytest.raises(ValueError, match="ends in .json"):
        widget.save(tmp_path / "lesson.csv")


@pytest.mark.parametrize("labels", [[1, 0], [False, True], [2, 10], [0.0, 1.0], [2**60, 2**60 + 1], ["2", "10"]])
def test_saved_labels_keep_their_type(labels, tmp_path):
    widget = mg.Playground([[0, 0], [4, 0]], labels)
    widget.save(file := tmp_path / "lesson.json")
    assert mg.Playground(file).y.equals(widget.y) and widget.y.tolist() == labels


@pytest.mark.parametrize(
    ("changes", "flags", "words"),
    [
        ({"version": 4}, "", "has version 4"),
        ({"frame": [0, 0, 0, 1, 1]}, "", "is damaged. The frame"),
        ({"grid": "1"}, "", "is damaged. Its language"),
        ({"sample": "own", "source": "a", "labels": "[1, 0]"}, "", "is damaged. The labels"),
        ({"points": [[0, 0]]}, "", "is damaged. A point is"),
        ({"model": "own", "ownModel": "mine"}, "", "your own model, mine"),
        ({"kernel": "own", "ownKernel": "Radial(9)"}, "", "your own kernel"),
        ({}, "--cost 2", "leave out --cost"),
        ({}, "--target y", "--target applies to a data file"),
        (None, "", "not a file that the playground saved"),
    ],
)
def test_a_saved_state_that_cannot_open_as_it_was_is_refused(changes, flags, words, tmp_path, capsys):
    (file := tmp_path / "saved.json").write_text("[" if changes is None else json.dumps(make_offer().opening | changes))
    assert main(["playground", str(file), "--no-browser", *flags.split()]) == 2
    assert words in capsys.readouterr().err


def test_a_state_saved_with_ones_own_model_opens_once_that_is_given_again(start, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import margins\ndef mine(X, y, k=2.0):\n    return margins.models.hinge(X, y, k)"
    )
    flags = f"--model {tmp_path}/mine.py:mine --no-browser"
    state = start(f"xor {flags}").opening | {"params": {"k": 7}}
    (file := tmp_path / "saved.json").write_text(json.dumps(state))
    assert start(f"{file} {flags}").opening == state


def test_the_points_that_release_0_2_saved_open_as_they_were_drawn(start, tmp_path, capsys):
    (file := tmp_path / "points.csv").write_text("\ufeffx1,x2,y\n0.0,0.5,-1\n4.0,0.0,1\n", encoding="utf-8")
    for flags in ("", "--target y"):
        opening = start(f"{file} --no-browser {flags}").opening
        assert opening["points"] == [[0, 0.5, -1], [4, 0, 1]] and opening["classes"] == ["−1", "+1"]
        assert not opening["scale"]
    file.write_text("\ufeff'=a,b,kind\n0.0,0.5,10\n4.0,0.0,09\n", encoding="utf-8")
    opening = start(f"{file} --no-browser").opening
    assert (opening["columns"], opening["classes"]) == (["=a", "b"], ["09", "10"])
    assert "standardised" not in capsys.readouterr().out
    assert start(f"{file} --no-browser --target kind").opening["scale"] and "standardised" in capsys.readouterr().out


def test_saved_points_that_have_no_classes_open_again(start, tmp_path):
    (file := tmp_path / "points.csv").write_text("\ufeffx,y,class\n0,0.5,1\n4,0,1\n", encoding="utf-8")
    for flags, model in [("", "svr"), ("--model svdd", "svdd"), ("--model ridge", "ridge")]:
        opening = start(f"{file} --no-browser {flags}").opening
        assert (opening["model"], opening["columns"], opening["scale"]) == (model, ["x", "y"], False)
        assert opening["points"] == [[0, 0.5, 1], [4, 0, 1]]


def test_the_command_takes_the_other_tasks(start):
    assert start("wave --cost 3 --no-browser").opening["model"] == "svr"
    opening = start("iris.csv --target Petal.Width --column Sepal.Length --task regression --no-browser").opening
    assert (opening["model"], opening["points"][0]) == ("svr", [5.1, 0.2, 1])
    opening = start("iris.csv --columns Sepal.Width Petal.Width --model svdd --no-browser").opening
    assert (opening["model"], opening["points"][0]) == ("svdd", [3.5, 0.2, 1])


def test_the_command_takes_a_model(start, tmp_path):
    assert start("--model soft_margin --no-browser").opening["model"] == "soft_margin"
    assert start("--model nu_svm --set nu=0.3 --no-browser").opening["params"]["nu"] == 0.3
    assert start("--kernel quadratic --no-browser").choices["own"].title == "QuadraticClassifier"
    (tmp_path / "mine.py").write_text(
        "import margins\ndef mine(X, y, k=2.0):\n    return margins.models.hinge(X, y, k)"
    )
    offer = start(f"--model {tmp_path}/mine.py:mine --no-browser")
    assert offer.opening["model"] == "own" and list(offer.choices["own"].sliders) == ["k"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("moons", "no file moons, and no such sample"),
        ("xor --target y", "--target applies to a data file"),
        ("xor --columns x1 x2", "--columns applies to a data file"),
        ("iris.csv --target Species", "--columns"),
        ("iris.csv --target Species --columns Sepal.Width Petal.Width", "--classes"),
        ("iris.csv --target Species --columns Sepal.Width Petals", "no column 'Petals'"),
        ("--model nothing", "no model 'nothing'"),
        ("--port 70000", "1 to 65535"),
        ("--port {taken}", "Choose another --port"),
    ],
)
def test_the_command_explains_bad_input(flags, words, server, monkeypatch, capsys):
    monkeypatch.chdir(ROOT / "data")
    assert main(["playground", "--no-browser", *flags.format(taken=server.port).split()]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_the_command_serves_until_ctrl_c_and_needs_no_anywidget():
    code = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.modules['anywidget'] = None\n"
        "import margins.cli\n"
        "try: margins.Playground\n"
        "except ImportError as error: print(error, flush=True)\n"
        "sys.exit(margins.cli.main(['playground', '--no-browser']))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            assert "notebook extra" in process.stdout.readline()
            address = urlsplit(process.stdout.readline().split()[-1])
            assert fetch(address.port, address.path)[0] == 200
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
