#pragma once

#include <string>
#include <string_view>

namespace ringsim {

/// What a column of a table of document lengths holds, going by its name.
enum class LengthColumn {
  tokens,        // num_tokens
  length,        // seq_len, in no stated unit
  other_unit,    // n_chars
  total,         // total_tokens: a document's, or those of a whole row of a histogram
  count,         // of the documents that have the row's length
  count_or_row,  // n, which may number the rows instead
  share,         // percent
  running,       // cumulative_count
  label,         // doc_id
  unnamed,       // a data frame's index, or its counts
  unknown,
};

LengthColumn length_column_named(std::string_view name);

/// Whether a line of words above a list is short and plain enough to name it, as "word count" does.
bool reads_as_column_name(std::string_view line);

/// "characters", "bytes" or "words" where a title or a comment says that and does not speak of tokens; otherwise "".
std::string other_unit_in(std::string_view title);

/// Whether a cell marks its row as one of totals.
bool is_summary_label(std::string_view cell);

}  // namespace ringsim
