import numpy as np
import pytest
import xlsxwriter

import equiprobe as ep
from equiprobe.formats.matrix.reader import read_matrix
from equiprobe.formats.table_writing import write_table

MATRIX = [[0.5, -2.0, 3.25], [1.0, 0.0, -1.5]]
DILEMMA = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "game.csv").write_bytes(text.encode())
        return read_matrix(tmp_path / "game.csv")

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-2,3.25\n1,0,-1.5",
        "\ufeff0.5, -2, 3.25,\r\n\r\n1, 0, -1.5,\r\n,,,\r\n",
        "0,5;-2;3,25\n1;0;-1,5\n",
        "0.5\t-2\t3.25\n1\t0\t-1.5\n",
        "# written by savetxt\n 5e-1  -2 3.25\n 1    0 -1.5\n",
        "0,5 -2 3,25\n1 0 -1,5\n",
        '"0,5",-2,"3,25"\n1,0,"-1,5"\n',
        "Payoffs of 2026\n\n0.5,-2,3.25\n1,0,-1.5\n",
    ],
)
def test_a_bare_matrix_is_a_zero_sum_game(read, text):
    game = read(text)
    assert game.payoffs.tolist() == [MATRIX, (-np.array(MATRIX)).tolist()]
    assert game.actions.unnamed


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        (",x,y,z\nup,0.5,-2,3.25\ndown,1,0,-1.5", ["up", "down"], "xyz"),
        ("Title,,,\nagent,x,y,z\nv 1 2,0.5,-2,3.25\nv 3 4,1,0,-1.5", ["v 1 2", "v 3 4"], "xyz"),
        ('"x" "y" "z"\n"go up" 0.5 -2 3.25\n"down" 1 0 -1.5', ["go up", "down"], "xyz"),
        ("x,y,z\n0.5,-2,3.25\n1,0,-1.5", [0, 1], "xyz"),
        ("up,0.5,-2,3.25\ndown,1,0,-1.5", ["up", "down"], [0, 1, 2]),
        (",0,1,2\n0,0.5,-2,3.25\n1,1,0,-1.5", "01", "012"),
        ("price;7;8;9\n1;0,5;-2;3,25\n2;1;0;-1,5", "12", "789"),
        ("a,b,win\nu,x,.5\nu,y,-2\nv,x,1\nu,z,3.25\nv,y,0\nv,z,-1.5", "uv", "xyz"),
    ],
)
def test_labels_become_actions(read, text, rows, columns):
    game = read(text)
    assert game.payoffs[0].tolist() == MATRIX
    assert [list(own) for own in game.actions] == [list(rows), list(columns)]


@pytest.mark.parametrize(
    "text",
    [
        "(3, 3),(0, 5)\n(5, 0),(1, 1)",
        ',c,d\nc,"3, 3","0, 5"\nd,"5, 0","1, 1"',
        "(3,3) (0,5)\n(5,0) (1,1)",
        "3,3.0\t0,5\n5,0\t1,1",
        "c,c,3,3\nc,d,0,5\nd,c,5,0\nd,d,1,1",
    ],
)
def test_pairs_give_each_player_a_table(read, text):
    assert read(text).payoffs.tolist() == DILEMMA


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3,3 0,5\n5,0 1,1", "line 1, column 1: '3,3' could be a decimal or a pair"),
        ("1,2\n3,x\n5,6", "line 2, column 2: 'x' is not a finite number"),
        ("1,x\n3,4\n5,6", "line 1"),
        ("1,2\nx,4\n5,6", "line 2, column 1: 'x'"),
        (",2,3\n4,5,6\n7,,9", "line 3, column 2: an empty cell"),
        ("1,2,3\n\n4,5\n7,8,9", "line 3, column 3: the row has 2 cells"),
        ("1,2\n3,nan", "line 2, column 2"),
        ("1,nan\n3,4", "line 1, column 2"),
        ("(1, 2),3\n(1, 2),(3, 4)", "column 2: '3' is not a pair"),
        ('"1,234",2\n3,4', "could group thousands"),
        ("0,1,2\n5,5,5\n6,6,6\n7,7,7", "could number the columns"),
        (",x,x\na,1,2", "the label 'x' repeats"),
        ("a,x,1\na,y,2\nb,x,3", r"without \('b', 'y'\)"),
        ("a,x,1\na,x,2", "listed twice"),
        (",x,y\na,1,2\nTotal,1,2", "'Total' looks like a summary"),
        (',x,y\n"a\nb",1,2', "line 2: a quoted value"),
        ("", "holds no payoffs"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(ep.InputError, match=message):
        read(text)


def test_a_workbook(tmp_path):
    columns = {"agent": ["up", "down"]} | dict(zip("xyz", np.transpose(MATRIX), strict=True))
    write_table(tmp_path / "game.xlsx", columns)
    assert read_matrix(tmp_path / "game.xlsx").payoffs[0].tolist() == MATRIX


def test_a_sheet_of_notes_is_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "game.xlsx") as book:
        book.add_worksheet("Read me").write(0, 0, "Mean scores of season 2")
        sheet = book.add_worksheet("Scores")
        for number, row in enumerate(MATRIX):
            sheet.write_row(number, 0, row)
    assert read_matrix(tmp_path / "game.xlsx").payoffs[0].tolist() == MATRIX


def test_open_spiels_tables(public_data):
    soccer = public_data / "open_spiel" / "soccer.txt"
    assert np.array_equal(read_matrix(soccer).payoffs[0], np.loadtxt(soccer))
    bots = read_matrix(public_data / "open_spiel" / "bot_table_file.txt")
    assert bots.actions.shape == (43, 43)
    assert bots.payoffs[0][bots.actions.locate(("rotatebot", "inocencio"))] == -980.042


def test_quoted_labels_keep_their_commas_and_quotes(read):
    game = read(',"a, b", "say ""hi""" \n"\'=x",1,2\n"y" ,3,4')
    assert list(map(list, game.actions)) == [["=x", "y"], ["a, b", 'say "hi"']]
