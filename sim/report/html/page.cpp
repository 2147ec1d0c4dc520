#include "sim/report/html/page.hpp"

#include <fmt/core.h>

#include <cctype>
#include <sstream>
#include <string_view>
#include <utility>

#include "sim/report/html/assets.hpp"

namespace ringsim {
namespace {

/// For an element's text, or an attribute in single quotes.
std::string escaped_html(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    if (std::string_view("&<>'").find(letter) == std::string_view::npos) {
      html += letter;
    } else {
      html += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return html;
}

std::string html_element(const char* name, std::string_view text, const char* attributes = "") {
  return fmt::format("<{0}{2}>{1}</{0}>", name, escaped_html(text), attributes);
}

std::string capitalised(std::string text) {
  if (!text.empty()) text.front() = std::toupper(static_cast<unsigned char>(text.front()));
  return text;
}

}  // namespace

Page::Page(std::string kind, std::string answer, bool is_negative)
    : kind_(std::move(kind)), answer_(std::move(answer)), is_negative_(is_negative) {}

void Page::set_question(const std::string& question) {
  question_ = html_element("p", question, " class='question'");
  answer_ = capitalised(answer_);
}

void Page::add_tiles(const std::vector<Tile>& tiles) {
  body_ += "<div class='tiles'>";
  for (const Tile& tile : tiles) {
    body_ += fmt::format("<div>{}{}{}</div>", html_element("span", tile.label), html_element("b", tile.value),
                         html_element("small", tile.detail));
  }
  body_ += "</div>\n";
}

void Page::start_section(const std::string& title) { body_ += html_element("h2", title) + "\n"; }

void Page::add_paragraph(const std::string& text) { body_ += html_element("p", text) + "\n"; }

void Page::add_list(const std::vector<std::string>& items) {
  if (items.empty()) return;
  body_ += "<ul>";
  for (const std::string& item : items) body_ += html_element("li", item);
  body_ += "</ul>\n";
}

void Page::add_lines(const std::string& text) {
  std::vector<std::string> items;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines >> std::ws, line);) items.push_back(line);
  add_list(items);
}

void Page::add_chart(const std::string& title, const std::string& caption, const Chart& chart, Width width) {
  body_ += fmt::format(
      "<figure{}><figcaption>{}{}</figcaption><div class='plot'><canvas role='img' aria-label='{}' "
      "data-chart='{}'></canvas></div></figure>\n",
      width == Width::half ? " class='half'" : "", html_element("h3", capitalised(title)), html_element("p", caption),
      escaped_html(title), escaped_html(chart_json(chart)));
}

void Page::add_table(const std::vector<TableRow>& rows, const std::string& alignment) {
  constexpr std::size_t longest_unbroken = 28;
  body_ += "<div class='table'><table>\n";
  for (const TableRow& row : rows) {
    body_ += "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      const char* style = row[column].size() > longest_unbroken ? " class='long'" : "";
      if (column < alignment.size() && alignment[column] == 'r') style = " class='number'";
      body_ += html_element(&row == &rows.front() ? "th" : "td", row[column], style);
    }
    body_ += "</tr>\n";
  }
  body_ += "</table></div>\n";
}

void Page::add_folded_table(const std::string& summary, const std::vector<TableRow>& rows,
                            const std::string& alignment) {
  body_ += "<details>" + html_element("summary", summary);
  add_table(rows, alignment);
  body_ += "</details>\n";
}

void Page::add_facts(const std::vector<TableRow>& rows) {
  body_ += "<dl>";
  for (const TableRow& row : rows) body_ += html_element("dt", row.at(0)) + html_element("dd", row.at(1));
  body_ += "</dl>\n";
}

void Page::add_code(const std::string& code) { body_ += html_element("pre", code) + "\n"; }

void Page::add_folded_code(const std::string& summary, const std::string& code) {
  body_ += fmt::format("<details>{}{}</details>\n", html_element("summary", summary), html_element("pre", code));
}

void Page::add_command(const std::string& command) {
  start_section("To reproduce this page");
  body_ += html_element("pre", command, " id='command'") + "\n";
}

std::string Page::html() const {
  constexpr const char* frame = R"(<!DOCTYPE html>
<html lang='en'>
<head>
<meta charset='utf-8'>
<meta name='viewport' content='width=device-width, initial-scale=1'>
<meta http-equiv='Content-Security-Policy'
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel='icon' href='data:,'>
<title>{answer}</title>
<style>{style}</style>
</head>
<body>
<header class='{mood}'><div><p>ringsim &middot; {kind}</p>{question}<h1>{answer}</h1></div></header>
<main>
<noscript><p>The charts need JavaScript. The text and tables are complete without it.</p></noscript>
{body}</main>
<footer>Simulated by ringsim {version}. Charts are drawn by Chart.js.
<details><summary>Chart.js licence</summary><pre>{license}</pre></details></footer>
<script>{library}</script>
<script>{script}</script>
</body>
</html>
)";
  return fmt::format(fmt::runtime(frame), fmt::arg("answer", escaped_html(answer_)), fmt::arg("style", page_style),
                     fmt::arg("mood", is_negative_ ? "negative" : "positive"), fmt::arg("kind", escaped_html(kind_)),
                     fmt::arg("question", question_), fmt::arg("body", body_), fmt::arg("version", ringsim_version),
                     fmt::arg("license", escaped_html(chartjs_license)), fmt::arg("library", chartjs_script),
                     fmt::arg("script", page_script));
}

}  // namespace ringsim
