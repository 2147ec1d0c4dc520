#pragma once

#include <string>

#include "sim/plan/sweep/sweep.hpp"
#include "sim/report/text/table.hpp"

namespace ringsim {

SweepRow sweep_row_of(int point, const Prediction& prediction);

/// How many points fit, and which that its framework runs is the fastest, and the cheapest.
std::string sweep_answer(const Sweep& sweep);
/// Among the points that fit.
bool batches_differ(const Sweep& sweep);
/// A header, and at most `most_rows` points.
std::vector<TableRow> sweep_table(const Sweep& sweep, std::size_t most_rows);
std::string sweep_alignment(const Sweep& sweep, const TableRow& header);
/// The commonest notes, a line each; the CSV and the JSON have each row's own.
std::string sweep_notes(const Sweep& sweep);
/// With at most `most_rows` of the table.
std::string sweep_text(const Sweep& sweep, std::size_t most_rows);
std::string sweep_csv(const Sweep& sweep);

}  // namespace ringsim
