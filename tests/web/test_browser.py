"""`fileslab web` in a real Chromium."""

import re

import pytest
from browsing import (
    AXE_SCRIPT,
    BROWSER_MARKS,
    CORRECT_ANSWER,
    LESSON_PATH,
    WRONG_ANSWER,
    click_button,
    expect,
    open_page,
    run_cell,
)
from browsing import browser as browser
from browsing import context as context
from browsing import page as page
from serving import start_server, write_sales_course

pytestmark = BROWSER_MARKS


def test_example_supports_edit_run_chart_pagination_and_reset(page):
    first_cell, remote_cell = page.locator("[data-original]").all()
    assert page.locator("article img").evaluate("image => image.naturalWidth") == 9
    expect(run_cell(remote_cell).locator("td")).to_have_text(["4"])
    result = run_cell(first_cell, "SELECT NULL AS a, 'NULL' AS b, '<b>x</b>' AS c")
    expect(result.locator("td")).to_have_text(["NULL", "NULL", "<b>x</b>"])
    assert result.locator(".null").count() == 1 and "varchar" in result.inner_text()
    run_cell(first_cell, "FROM range(120)")
    click_button(first_cell, "Next")
    expect(result).to_contain_text("Rows 51–100 of 120")
    expect(run_cell(first_cell, "EXPLAIN FROM sales a JOIN sales b USING (item)")).to_contain_text(
        "Hash join"
    )
    expect(run_cell(first_cell, "SELECT 'é😀',\n  '😀',\tcents,\tnope FROM sales")).to_contain_text(
        "Binder Error"
    )
    expect(first_cell.locator(".editor mark")).to_have_text("nope")
    run_cell(first_cell, "COPY sales TO 'out/s.csv'")
    with page.expect_download() as download:
        first_cell.get_by_role("link", name="out/s.csv").click()
    assert download.value.path().read_text().startswith("item,cents")
    click_button(first_cell, "Reset")
    run_cell(first_cell)
    click_button(first_cell, "Bars")
    expect(first_cell.locator(".chart rect:visible")).to_have_count(3)


def test_query_of_output_only_block_can_be_expanded_and_run(page, course):
    block = "<!-- fileslab: output 02-more#two -->\n<!-- /fileslab -->"
    course.edit("lessons/01-sales.md", "## Practice", f"{block}\n\n## Practice")
    cell = page.locator(".cell", has_text="The query")
    expect(cell.locator(".result")).to_contain_text("two")
    expect(cell.locator("textarea")).to_be_hidden()
    cell.get_by_text("The query").click()
    cell.locator("textarea").fill("SELECT 6 * 7 AS two")
    cell.get_by_role("button", name="Run").click()
    expect(cell.locator(".result")).to_contain_text("42")


def test_exercise_can_be_solved_with_keyboard_only(page, course):
    def move_focus_to(name, key="Tab"):
        for _ in range(60):
            page.keyboard.press(key)
            focused_label = page.evaluate(
                "document.activeElement.ariaLabel ?? document.activeElement.innerText"
            )
            if focused_label.startswith(name):
                return
        pytest.fail(f"{name} is not focused after 60 presses of {key}")

    cell = page.locator(".exercise")
    page.locator("[data-original] a").last.focus()
    for name, text in ("Tables", "item, cents"), ("Expected", "jam"), ("Rules", "Never NULL"):
        move_focus_to(name)
        page.keyboard.press("Enter")
        expect(cell).to_contain_text(text)
    move_focus_to("Your answer")
    page.keyboard.type(WRONG_ANSWER)
    page.keyboard.press("Control+Enter")
    expect(cell.locator(".result")).to_contain_text("3 rows")
    assert not (course.root / "answers/1.1.sql").exists()
    move_focus_to("Submit")
    page.keyboard.press("Enter")
    expect(cell.locator(".editor mark")).to_have_text(">")
    expect(cell.locator("td mark.edited")).to_have_text("300")
    expect(cell.locator("mark.differs")).to_have_count(1)
    move_focus_to("Hint")
    page.keyboard.press("Enter")
    expect(cell.locator(".hints")).to_have_text("Hint 1 of 2 A first nudge.")
    move_focus_to("Solution")
    page.keyboard.press("Enter")
    assert "the_secret" not in page.content()
    move_focus_to("Yes", "Shift+Tab")
    page.keyboard.press("Enter")
    expect(cell).to_contain_text("the_secret")
    move_focus_to("Your answer", "Shift+Tab")
    page.keyboard.press("Control+a")
    page.keyboard.type(CORRECT_ANSWER)
    page.keyboard.press("Control+Shift+Enter")
    expect(cell).to_contain_text("Solved")
    expect(page.locator("header")).to_contain_text("1 of 1")
    course("grade", "1.1")


def test_fragile_answer_is_solved_and_shows_its_assumption(page):
    cell = page.locator(".exercise")
    run_cell(cell, f"{CORRECT_ANSWER} AND cents <= 410", "Control+Shift+Enter")
    expect(cell.locator(".fragile .verdict")).to_contain_text("Solved, but fragile")
    expect(cell.locator(".fragile")).to_contain_text("It assumes")
    expect(page.locator("header")).to_contain_text("1 of 1")


def test_draft_is_preserved_across_reload_second_tab_and_external_edit(page, context, course):
    editor = page.locator(".exercise textarea")
    editor.fill("SELECT 'typed'")
    page.reload()
    expect(editor).to_have_value("SELECT 'typed'")
    second_editor = open_page(context, page.server).locator(".exercise textarea")
    expect(second_editor).to_have_value("SELECT 'typed'")
    second_editor.fill("SELECT 'second tab'")
    expect(editor).to_have_value("SELECT 'second tab'")
    course.write("answers/1.1.sql", CORRECT_ANSWER)
    expect(page.locator(".exercise .notice")).to_contain_text(CORRECT_ANSWER)
    expect(page.locator("header")).to_contain_text("1 of 1")
    editor.press("Control+Shift+Enter")
    expect(page.locator(".exercise .notice")).to_contain_text("answers/1.1.other.sql")
    assert course.read("answers/1.1.other.sql") == CORRECT_ANSWER
    course.write("answers/1.1.sql", "SELECT 0")
    expect(editor).to_have_value("SELECT 0")
    page.reload()
    expect(page.locator(".exercise .notice")).to_contain_text("SELECT 'second tab'")
    run_cell(page.locator(".exercise"), "", "Control+Shift+Enter")
    expect(page.locator(".exercise .notice")).to_contain_text("nothing to submit")
    assert course.read("answers/1.1.sql") == "SELECT 0"


def test_grade_shows_identifiers_as_code_and_differing_rows(page):
    result = run_cell(
        page.locator(".exercise"), "SELECT upper(item) AS item FROM sales", "Control+Shift+Enter"
    )
    expect(result).to_contain_text("made-up data")
    result.get_by_text("on the real data").click()
    expect(result.locator("caption", has_text="Missing")).to_be_visible()
    run_cell(page.locator(".exercise"), "SELECT 1 AS other", "Control+Shift+Enter")
    expect(result.locator("code")).to_have_text("other")


def test_python_exercise_is_run_and_graded_in_page(course, context):
    setup = "import duckdb\nsales = duckdb.read_csv('data/sales.csv')"
    solution = "#| exercise: 3.1\n#| task: Count the sales.\nlen(sales)"
    course.write("python/03-count.py", f"# %%\n{setup}\n# %%\n{solution}\n")
    with start_server(write_sales_course(course)) as server:
        cell = open_page(context, server, "/_/lesson/3").locator(".exercise")
        expect(run_cell(cell, "print('peek')\nsales.limit(1)")).to_contain_text("peek")
        expect(cell.locator(".result td").first).to_have_text("tea")
        expect(run_cell(cell, "pass\nsalez")).to_contain_text("NameError")
        expect(cell.locator(".editor mark")).to_have_text("salez")
        expect(run_cell(cell, "while True: pass")).to_be_attached()
        click_button(cell, "Stop")
        expect(cell.locator(".result")).to_contain_text("stopped")
        cell.get_by_text("Files", exact=True).click()
        cell.get_by_text("data/sales.csv", exact=True).click()
        expect(cell.locator("[data-query]")).to_contain_text("scone")
        expect(run_cell(cell, "4", "Control+Shift+Enter")).to_contain_text("rows are removed")
        expect(run_cell(cell, "sales.shape[0]", "Control+Shift+Enter")).to_contain_text("Solved")
        assert course.read("answers/3.1.py") == "sales.shape[0]"
        assert "len(sales)" not in server.request("/python/03-count.py")[1]


def test_restart_restores_position_and_offline_draft(course, context):
    with start_server(write_sales_course(course)) as server:
        page = open_page(context, server)
        with page.expect_response(lambda response: "#" in (response.request.post_data or "")):
            page.set_viewport_size({"width": 900, "height": 300})
            page.get_by_role("heading", name="Practice").evaluate("node => node.scrollIntoView()")
    page.locator(".exercise textarea").fill("SELECT 'meanwhile'")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.close()
    with start_server(course) as server:
        page = context.new_page()
        page.goto(server.address)
        assert page.url.startswith(server.build_url(f"{LESSON_PATH}#"))
        expect(page.locator(".exercise textarea")).to_have_value("SELECT 'meanwhile'")


def test_stop_button_cancels_long_running_query(page):
    cell = page.locator("[data-original]").first
    result = run_cell(cell, "SELECT count(*) FROM range(1e15::BIGINT) WHERE hash(range) = 0")
    click_button(cell, "Stop")
    expect(result).to_contain_text("stopped")
    expect(run_cell(cell, "FROM sales")).to_contain_text("4 rows")


def test_page_reloads_on_save_and_sanitizes_raw_html(page, course):
    unsafe_html = """<script>document.title = 'x'</script>
        <img src="http://127.0.0.2:9/a.png" onerror="document.title = 'x'">
        <a href="javascript:document.title = 'x'">Added</a><iframe src="/_/contents"></iframe>"""
    course.edit("lessons/01-sales.md", "## Practice", f"{unsafe_html}\n\n## Practice")
    page.locator(".exercise textarea").press_sequentially(CORRECT_ANSWER, delay=40)
    expect(page.locator("article")).to_contain_text("Added")
    expect(page.locator(".exercise textarea:focus")).to_have_value(CORRECT_ANSWER)
    assert page.locator("article :is(script, iframe, [onerror], [href^=javascript])").count() == 0
    course.edit("sql/01-sales.sql", "sum(cents) AS cents", "max(cents) + 1 AS most")
    expect(page.locator("[data-original] .as-table td.number")).to_have_text(["411", "281", "351"])
    course.edit("lessons/01-sales.md", "exercise 1.1", "exercize 1.1")
    expect(page.locator("main")).to_contain_text("unknown marker")
    course.edit("lessons/01-sales.md", "exercize 1.1", "exercise 1.1")
    expect(page.locator(".exercise")).to_be_visible()


def test_scratch_page_queries_tables_of_selected_lesson(page):
    page.get_by_role("link", name="Scratch").click()
    expect(run_cell(page.locator(".cell"), "FROM later")).to_contain_text("1 row")
    with page.expect_navigation():
        page.get_by_role("combobox").select_option("sql/02-more.sql")
    expect(run_cell(page.locator(".cell"))).to_contain_text("does not exist")
    page.get_by_role("link", name="fileslab").click()
    page.get_by_role("link", name="Scratch").click()
    expect(page.get_by_role("combobox")).to_have_value("sql/02-more.sql")
    expect(page.locator("textarea")).to_have_value("FROM later")


@pytest.mark.skipif(not AXE_SCRIPT.exists(), reason="FILESLAB_NODE_TOOLS is not set")
@pytest.mark.parametrize(("theme", "width"), [("light", 1400), ("dark", 400)])
def test_pages_have_no_serious_axe_violations_or_horizontal_overflow(page, theme, width):
    def assert_accessible():
        page.evaluate(AXE_SCRIPT.read_text(encoding="utf-8"))
        violations = page.evaluate("axe.run()")["violations"]
        serious_violations = [
            violation for violation in violations if violation["impact"] in ("serious", "critical")
        ]
        assert [
            (violation["id"], violation["nodes"][0]["html"]) for violation in serious_violations
        ] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": width, "height": 800})
    first_cell, remote_cell = page.locator("[data-original]").all()
    cell = page.locator(".exercise")
    run_cell(first_cell)
    click_button(first_cell, "Bars")
    expect(run_cell(remote_cell, "EXPLAIN FROM sales; SELECT nope")).to_contain_text("Binder")
    expect(run_cell(cell, WRONG_ANSWER, "Control+Shift+Enter")).to_contain_text("underlined")
    for summary in cell.locator("[data-load] > summary").all():
        summary.click()
    click_button(cell, "Hint")
    expect(cell).to_contain_text("Never NULL")
    assert_accessible()
    for path in ("/_/contents", "/_/scratch", "/_/lesson/2", "/sql/01-sales.sql", "/no"):
        page.goto(page.server.build_url(path))
        assert_accessible()


def test_stale_tab_adopts_the_newer_text_after_a_restart(course, context):
    with start_server(write_sales_course(course)) as server:
        old_tab = open_page(context, server)
    old_tab.route("**/_/do/*", lambda route: route.abort())
    old_tab.locator(".exercise textarea").fill("SELECT 'older'")
    with start_server(course) as server:
        new_tab = open_page(context, server)
        expect(new_tab.locator(".exercise textarea")).to_have_value("SELECT 'older'")
        with new_tab.expect_response(
            lambda response: "newer" in (response.request.post_data or "")
        ):
            new_tab.locator(".exercise textarea").fill("SELECT 'newer'")
        old_tab.unroute("**/_/do/*")
        expect(old_tab.locator(".exercise textarea")).to_have_value("SELECT 'newer'")
        expect(new_tab.locator(".exercise textarea")).to_have_value("SELECT 'newer'")
        assert "token" not in new_tab.url


ENDLESS_QUERY = "SELECT count(*) FROM range(1e15::BIGINT) WHERE hash(range) = 0"


def test_newer_action_wins_over_an_endless_query(page):
    cell = page.locator("[data-original]").first
    result = run_cell(cell, ENDLESS_QUERY)
    expect(run_cell(cell, "SELECT 'newer'")).to_contain_text("newer")
    run_cell(cell, ENDLESS_QUERY)
    expect(cell.get_by_role("button", name="Stop")).to_be_visible()
    click_button(cell, "Reset")
    expect(run_cell(page.locator("[data-original]").last)).to_contain_text("CSV")
    expect(result).to_contain_text("scone")
    expect(result).not_to_contain_text("stopped")


def test_submission_shows_progress_and_survives_a_run(page):
    cell = page.locator(".exercise")
    expect(run_cell(cell, ENDLESS_QUERY, "Control+Shift+Enter")).to_contain_text("Grading…")
    result = run_cell(cell, CORRECT_ANSWER, "Control+Shift+Enter")
    run_cell(cell)
    expect(result).to_contain_text("Solved")
    expect(result).to_contain_text("3 rows")


def test_solved_answer_is_restored_after_a_draft_and_after_a_wrong_submission(page):
    cell, mark = page.locator(".exercise"), page.locator(".draft-mark")
    expect(run_cell(cell, CORRECT_ANSWER, "Control+Shift+Enter")).to_contain_text("Solved")
    expect(page.locator("nav .count").first).to_contain_text("1 of 1")
    expect(mark).to_be_hidden()
    cell.locator("textarea").fill("SELECT 1")
    expect(mark).to_be_visible()
    expect(run_cell(cell, None, "Control+Shift+Enter")).to_contain_text("Not yet")
    page.reload()
    click_button(cell, "Restore solved answer")
    expect(cell.locator("textarea")).to_have_value(CORRECT_ANSWER)


def test_hint_is_not_used_up_while_the_server_is_away(page):
    cell = page.locator(".exercise")
    page.route("**/_/do/hint", lambda route: route.abort())
    with page.expect_event("requestfailed"):
        click_button(cell, "Hint")
    page.unroute("**/_/do/hint")
    click_button(cell, "Hint")
    expect(cell.locator(".hints")).to_have_text("Hint 1 of 2 A first nudge.")


def test_preview_follows_earlier_edits_data_files_and_pictures(course, context):
    write_sales_course(course).edit(
        "sql/01-sales.sql", "sum(cents) AS cents", "min(cents) AS least"
    )
    with start_server(course) as server:
        assert ">700<" not in server.request(LESSON_PATH)[1]
        page = open_page(context, server)
        numbers = page.locator("[data-original] td.number")
        expect(numbers).to_have_text(["410", "280", "350"])
        course.edit("data/sales.csv", "jam,410", "jam,99")
        expect(numbers).to_have_text(["99", "280", "350"])
        course.edit("lessons/square.svg", 'width="9"', 'width="19"')
        expect(page.locator("article img")).to_have_js_property("naturalWidth", 19)
        course.edit("sql/01-sales.sql", "CREATE TABLE later AS SELECT 1 AS n", ENDLESS_QUERY)
        expect(page.locator("#_preview")).to_be_visible()
        course.edit("sql/01-sales.sql", ENDLESS_QUERY, "SELECT 1")
        course.edit("sql/01-sales.sql", "cents >= 300", "nope >= 300")
        expect(page.locator("main > .problem")).to_contain_text(
            re.compile("solution of exercise 1.1 failed.*nope", re.DOTALL)
        )


def test_resume_position_is_kept_after_opening_a_linked_document(page):
    page.get_by_role("link", name="Notes").click()
    with page.expect_response("**/_/do/changes"):
        expect(page.locator("h1")).to_have_text("Notes")
    page.goto(page.server.build_url("/_/contents"))
    page.get_by_role("link", name="Continue: 01 Sales").click()
    expect(page.locator("nav .marks")).to_contain_text("Large sales")


def test_narrow_menu_takes_the_focus_and_closes_on_escape(page):
    page.set_viewport_size({"width": 400, "height": 700})
    (menu_button := page.get_by_role("button", name="Lessons")).click()
    expect(page.locator("nav [aria-current]")).to_be_focused()
    for _ in range(12):
        page.keyboard.press("Tab")
        assert not page.evaluate("Boolean(document.activeElement.closest('main'))")
    page.keyboard.press("Escape")
    expect(page.locator("nav")).to_be_hidden()
    expect(menu_button).to_be_focused()


def test_result_is_sorted_opened_and_downloaded(page):
    cell = page.locator("[data-original]").first
    result = run_cell(cell, "SELECT i, {'tags': ['a', NULL], 'n': i} AS doc FROM range(60) t(i)")
    for order in "ascending", "descending":
        click_button(cell, "i")
        expect(result.locator("th").first).to_have_attribute("aria-sort", order)
    expect(cell.get_by_role("button", name="i", exact=True)).to_be_focused()
    result.locator("td summary").first.click()
    expect(result.locator(".tree").first).to_contain_text(re.compile(r'1 "a"\s*2 NULL\s*n 59'))
    with page.expect_download() as download:
        cell.get_by_role("link", name="Download as CSV").click()
    assert download.value.path().read_text().splitlines()[1].startswith("59,")


def test_python_example_runs_after_the_cells_above_it(course, context):
    course.write("python/03-a.py", "# %%\nbase = 40\n# %%\nprint(base + 2)\n")
    with start_server(write_sales_course(course)) as server:
        cell = open_page(context, server, "/_/lesson/3").locator("[data-original]").last
        expect(run_cell(cell)).to_have_text("42")
        result = run_cell(cell, "[(base, n) for n in range(120)]")
        click_button(cell, "Next")
        expect(result).to_contain_text("Rows 51–100 of 120")
