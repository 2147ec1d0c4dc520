#pragma once

#include <string>
#include <vector>

#include "sim/report/html/charts.hpp"
#include "sim/report/text/table.hpp"

namespace ringsim {

/// One HTML file that needs no network. Everything given to it is text, never markup.
class Page {
 public:
  struct Tile {
    std::string label;
    std::string value;
    std::string detail;
  };
  enum class Width { full, half };

  Page(std::string kind, std::string answer, bool is_negative = false);

  /// Shown above an answer that does not repeat it.
  void set_question(const std::string& question);
  void add_tiles(const std::vector<Tile>& tiles);
  void start_section(const std::string& title);
  void add_paragraph(const std::string& text);
  void add_list(const std::vector<std::string>& items);
  /// A list of the lines that are not empty.
  void add_lines(const std::string& text);
  void add_chart(const std::string& title, const std::string& caption, const Chart& chart, Width width = Width::full);
  /// The first row is the header. `alignment` is as for format_table.
  void add_table(const std::vector<TableRow>& rows, const std::string& alignment = "");
  void add_folded_table(const std::string& summary, const std::vector<TableRow>& rows, const std::string& alignment);
  /// Each row is a term and what it is.
  void add_facts(const std::vector<TableRow>& rows);
  void add_code(const std::string& code);
  void add_folded_code(const std::string& summary, const std::string& code);
  /// The last section, which what is added later joins.
  void add_command(const std::string& command);

  std::string html() const;

 private:
  std::string kind_;
  std::string answer_;
  bool is_negative_;
  std::string question_;
  std::string body_;
};

}  // namespace ringsim
