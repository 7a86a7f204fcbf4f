"""Files as other programs save them are read rightly, or the user is asked."""

import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import equiprobe as ep

SMALL = [[3, -1], [-2, 4]]
DILEMMA = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]
CHANCES = [[0.5, 0.7, 0.2], [0.3, 0.5, 0.6], [0.8, 0.4, 0.5]]


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "game.csv").write_bytes(text.encode())
        return ep.read_game(tmp_path / "game.csv", **options)

    return read_text


@pytest.fixture
def read_sheet(tmp_path):
    def read_rows(rows, style="General"):
        with xlsxwriter.Workbook(tmp_path / "game.xlsx") as book:
            sheet, shown = book.add_worksheet(), book.add_format({"num_format": style})
            for (row, column), cell in np.ndenumerate(np.array(rows, object)):
                if cell == "" or str(cell).startswith("#"):
                    sheet.write_formula(row + 1, column + 1, "=A1", None, cell)
                else:
                    sheet.write(row + 1, column + 1, cell, shown)
        return ep.read_game(tmp_path / "game.xlsx")

    return read_rows


@pytest.mark.parametrize(
    "text",
    [
        str(np.array(SMALL)),
        repr(np.array(SMALL, "float32")),
        str(np.array(SMALL) * 1e-9).replace("e-09", "e+00"),
        str(SMALL),
        "[3, -1]\n[-2, 4]",
        "[[ 3\n  -1]\n [-2\n   4]]",
        "A = [3 -1; -2 4];",
        "A = [3, -1\n  -2, 4]",
        "A =\n\n     3    -1\n    -2     4\n",
        "2\N{MULTIPLICATION SIGN}2 Matrix{Int64}:\n  3  -1\n -2   4",
        "     [,1] [,2]\n[1,]    3   -1\n[2,]   -2    4",
        '"","V1","V2"\n"1",3,-1\n"2",-2,4',
        '"V1" "V2"\n"1" 3 -1\n"2" -2 4',
        pd.DataFrame(SMALL).to_csv(),
        pd.DataFrame(SMALL).to_string(),
        pd.DataFrame(SMALL).rename_axis("id").to_csv(),
        pd.DataFrame(SMALL, ["u", "v"]).to_csv(),
        pd.DataFrame(SMALL, ["u", "v"], ["x", "y"]).rename_axis(index="a", columns="b").to_string(),
        ",score,score\nb,x,y\na,,\nu,3,-1\nv,-2,4",
        pd.DataFrame(SMALL).stack().reset_index(name="payoff").to_csv(),
        pd.DataFrame(SMALL).stack().reset_index(name="payoff").to_csv(index=False),
        "price,low,high\n10,3,-1\n20,-2,4",
        "agent,10,20\nash,3,-1\nbirch,-2,4",
        "a,10,3\na,20,-1\nb,10,-2\nb,20,4",
        "| | x | y |\n|---|--:|--:|\n| u | 3 | -1 |\n| v | -2 | 4 |",
        "Season 2\n3 -1\n-2 4\n\nFrom our notes",
        "$3,-$1\n-$2,$4",
        "300%,-100%\n-200%,400%",
        "6/2 -1\n-2 4",
    ],
)
def test_forms_of_one_matrix(read, text):
    assert read(text).payoffs[0].tolist() == SMALL


@pytest.mark.parametrize(
    "matrix",
    [
        [[0, 1], [1, 0]],
        [[1, 2], [3, 4]],
        [[1, 2, 3], [4, 5, 6], [7, 8, 9]],
        [[0, -1, 1], [1, 0, -1], [-1, 1, 0]],
        [[0.5, 0.6, 0.7], [0.4, 0.5, 0.6], [0.3, 0.4, 0.5]],
        [[1, -1], [-1, 1], [0, 0]],
        [[3, 0], [5, 1], [3, 5], [0, 1]],
        [[-1, 0, 1], [-2, 5, 0], [3, 1, 2]],
        [[5, 2, 1], [1, -2, 3], [-4, 5, 0], [2, 1, -1]],
        [[0.2, 0.5, 0.9], [0.4, 0.1, 0.7], [0.3, 0.8, 0.5], [0.6, 0.2, 0.1]],
        [[0, -2, -4, -6], [2, 0, -2, -4], [4, 2, 0, -2], [6, 4, 2, 0]],
        [[1, 2, 3]],
        [[1], [2], [3]],
    ],
)
def test_plain_matrices_need_no_option(read, matrix):
    text = "\n".join(",".join(map(str, row)) for row in matrix)
    assert read(text).payoffs[0].tolist() == matrix


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,,0.7,0.2\nb,0.3,,0.6\nc,0.8,0.4,",
        ",1,2,3\n1,,0.7,0.2\n2,0.3,,0.6\n3,0.8,0.4,",
        ",0.7,0.2\n0.3,,0.6\n0.8,0.4,",
        "a,b,c\n,0.7,0.2\n0.3,,0.6\n0.8,0.4,",
        "a,,0.7,0.2\nb,0.3,,0.6\nc,0.8,0.4,",
        "a b c\na - 70% 20%\nb 30% - 60%\nc 80% 40% -",
        "NA;0,7;0,2\n0,3;NA;0,6\n0,8;0,4;NA",
        "1/2 7/10 1/5\n3/10 1/2 3/5\n4/5 2/5 1/2",
    ],
)
def test_chances_of_winning(read, text):
    assert read(text).payoffs[0].tolist() == CHANCES


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("0,1\n3,-1\n-2,4", {"layout": "header"}),
        ("10,20\n3,-1\n-2,4", {"layout": "header"}),
        ("0,3,-1\n1,-2,4", {"layout": "index"}),
        ("2025,3,-1\n2026,-2,4", {"layout": "index"}),
        ("0,10,20\n10,3,-1\n20,-2,4", {"layout": "labelled"}),
        ("NaN,1,2\n1,3,-1\n2,-2,4", {"layout": "labelled"}),
        ("heat,low,high\n10,3,-1\n20,-2,4", {"layout": "labelled"}),
        ("price,low,high\n7,3,-1\n2,-2,4", {"layout": "labelled"}),
        ("mine,0,1\nup,3,-1\ndown,-2,4", {"layout": "labelled"}),
        ("?,5,-2\n1,3,-1\n7,-2,4", {"layout": "labelled"}),
        ("left right\n7 3 -1\n2 -2 4", {"layout": "labelled"}),
        ("1,1,3\n1,2,-1\n2,1,-2\n2,2,4", {"layout": "list"}),
        ("0,1,2\n0,0,3\n0,1,-1\n1,0,-2\n1,1,4", {"layout": "list"}),
        ("3/1 -1/1\n-2/1 4/1", {"payoffs": "zero-sum"}),
        ("3,0 -1,0\n-2,0 4,0", {"payoffs": "zero-sum"}),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(read, text, right):
    with pytest.raises(ep.InputError, match="Say how to read") as error:
        read(text)
    ((name, value),) = right.items()
    assert f'--{name} {value} ({name}="{value}") gives a 2 x 2' in str(error.value)
    assert read(text, **right).payoffs[0].tolist() == SMALL


@pytest.mark.parametrize(
    "text",
    [
        "3 0\n5 1\n\n3 5\n0 1",
        "Player 1\n3 0\n5 1\nPlayer 2\n3 5\n0 1",
        "# Ann\n3 0\n5 1\n# Bo\n3 5\n0 1",
        "Ann\n,c,d\nc,3,0\nd,5,1\n\nBo\n,c,d\nc,3,5\nd,0,1",
        pd.DataFrame(DILEMMA[0]).to_csv() + "\n" + pd.DataFrame(DILEMMA[1]).to_csv(),
        str(np.array(DILEMMA)),
        str(DILEMMA),
        '"3,3","0,5"\n"5,0","1,1"',
        "3/3,0/5\n5/0,1/1",
    ],
)
def test_both_players_payoffs_on_request(read, text):
    with pytest.raises(ep.InputError, match=r"--payoffs both \S+ gives a 2 x 2 game with both"):
        read(text)
    assert read(text, payoffs="both").payoffs.tolist() == DILEMMA


@pytest.mark.parametrize(
    "text",
    [
        "price_a,price_b,profit_a,profit_b\n10,10,3,3\n10,20,0,5\n20,10,5,0\n20,20,1,1",
        "p,q,u,v\n7,7,3,3\n8,7,5,0\n7,8,0,5\n8,8,1,1",
        "c,c,3,3\nc,d,0,5\n\nd,c,5,0\nd,d,1,1",
        "[3, 3],[0, 5]\n[5, 0],[1, 1]",
        "[[(3, 3), (0, 5)], [(5, 0), (1, 1)]]",
    ],
)
def test_both_players_payoffs_beyond_doubt(read, text):
    assert read(text).payoffs.tolist() == DILEMMA


def test_a_symmetric_game(read, tmp_path):
    game = read(",d,c\nc,0,3\nd,1,5", payoffs="symmetric")
    assert (game.payoffs.tolist(), list(game.actions[1])) == (DILEMMA, ["c", "d"])
    np.save(tmp_path / "game.npy", DILEMMA[0])
    assert ep.read_game(tmp_path / "game.npy", payoffs="symmetric").payoffs.tolist() == DILEMMA
    ep.write_game(game, tmp_path / "game.nfg")
    for options in [{"payoffs": "symmetric"}, {"layout": "plain"}, {"payoffs": "mine"}]:
        with pytest.raises(ep.InputError, match=next(iter(options))):
            ep.read_game(tmp_path / "game.nfg", **options)
    with pytest.raises(ep.InputError, match="the same actions"):
        read(",x,y\nc,0,3\nd,1,5", payoffs="symmetric")


@pytest.mark.parametrize("name", ["All", "Total", "Gesamt", "Yhteensä"])
@pytest.mark.parametrize("summary", ["mean", "sum"])
def test_margins_are_not_played(read, name, summary):
    matches = pd.DataFrame({"a": [*"uuvvv"], "b": [*"xyxyy"], "score": [1, 2, 3, 0, 5]})
    table = matches.pivot_table("score", "a", "b", summary, margins=True, margins_name=name)
    with pytest.raises(ep.InputError, match=f"'{name}' looks like a summary"):
        read(table.to_csv())


@pytest.mark.parametrize("labels", ["30,20,10", "-1,0,1", "0.1,0.2,0.5", "1,2,4", "500,200,100"])
@pytest.mark.parametrize("layout", ["header", "index", "labelled"])
def test_sorted_numbers_beside_a_square_may_be_labels(read, labels, layout):
    matrix, names = [[1, -2, 3], [-4, 5, 0], [2, 1, -1]], labels.split(",")
    text = pd.DataFrame(matrix, names, names).to_csv(
        header=layout != "index", index=layout != "header", index_label="0"
    )
    with pytest.raises(ep.InputError, match=rf"--layout {layout} \S+ gives a 3 x 3"):
        read(text)
    assert read(text, layout=layout).payoffs[0].tolist() == matrix


@pytest.mark.parametrize("agents", [["ash", "birch", "cedar"], [*"abc"], [10, 20, 30]])
@pytest.mark.parametrize(("name", "at"), [("elo", 3), ("win rate", 3), ("strength", 0)])
def test_ratings_beside_a_table_are_not_played(read, agents, name, at):
    table = pd.DataFrame(CHANCES, agents, agents)
    table.insert(at, name, [0.65, 0.9, 0.35])
    for own in table, table.T:
        with pytest.raises(ep.InputError, match=f"'{name}' looks like a summary"):
            read(own.to_csv())
        assert read(own.to_csv(), layout="labelled").actions.shape == own.shape


@pytest.mark.parametrize("labels", ["abc", ["v1", "v2", "v3"], [10, 20, 30]])
def test_one_player_may_have_more_of_a_series(read, labels):
    table = pd.DataFrame(CHANCES[:2], [*labels][:2], [*labels])
    assert read(table.to_csv()).actions.shape == (2, 3)


def test_an_action_may_be_called_all(read):
    assert read(",x,y\nnone,0,0\nhalf,1,-1\nall,3,-2").actions.shape == (3, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#DIV/0!,-1,1\n1,0,-1\n-1,1,0", "line 1, column 1: '#DIV/0!'"),
        ("#REF!,#REF!\n1,0\n-1,1", "line 1, column 1"),
        (",x,y\nu,1,2\n#N/A,3,4", "line 3, column 1"),
        (",-1.25,7\n1.5,0,-1\n-3,2,0", "the empty corner could be a faulty payoff"),
        ("O,-1,1\n1,0,-1\n-1,1,0", "'O' could be a faulty payoff"),
        ("Payoff matrix\n0 -1 1\n1 0 -1\n-1 1 0", "could be a title"),
        (",x,y,z\nu,1,,\nv,1,2,3\nw,4,5,7", "line 2|line 3"),
        (",x,y\nu,,\nv,1,2\nw,4,7", "line 2|line 3"),
        ("x,y,z\n1,5,\n3,4,", "line 1"),
        (",c,d\nc,3,3,0,5\nd,5,0,1,1", "line 1"),
        (",Unnamed: 0,x,y\n0,0,3,-1\n1,1,-2,4", "an old index"),
        (",a,b\na,,3\nb,1,", "the diagonal is blank"),
        ("50%,70\n30%,50%", "'70' lacks the %"),
        ("1/0,2\n3,4", "divides by zero"),
        ("a,b,payoff\n10,10,3\n10,20,5\n20,10,0", "the list ends without"),
        ("a,b,mean,std\nu,x,1,.1\nv,x,2,.2", "'std' does not look like"),
        ("\n".join(f"{n // 4},{n // 2 % 2},{n % 2},5,{n},2" for n in range(8)), "two labels"),
        ("1,2,3\n4,0,4\n5,2,7", "looks like a summary|could number"),
        ("A =\n\n 1.0e+03 *\n\n 1.5 2\n 3 4", "common factor"),
        (str(np.eye(40)), re.escape("'...'")),
    ],
)
def test_what_would_be_misread_is_refused(read, text, message):
    with pytest.raises(ep.InputError, match=message):
        read(text)


@pytest.mark.parametrize("style", ["General", "0%", "# ?/?"])
def test_a_workbook_keeps_every_digit(read_sheet, style):
    matrix = [[2e-10, float(Fraction(1, 3))], [-1.125, 4e22]]
    game = read_sheet([[None, "007", 1e-12], ["u", *matrix[0]], ["v", *matrix[1]]], style)
    assert (game.payoffs[0].tolist(), list(game.actions[1])) == (matrix, ["007", "1e-12"])


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#SPILL!", ""])
@pytest.mark.parametrize("where", [np.s_[0], np.s_[2], np.s_[:, 0], np.s_[:, 2], np.s_[0, 0]])
def test_no_error_in_a_workbook_vanishes(read_sheet, error, where):
    cells = np.array(CHANCES, object)
    cells[where] = error
    with pytest.raises(ep.InputError, match=error or "#UNCALCULATED"):
        read_sheet(cells)
