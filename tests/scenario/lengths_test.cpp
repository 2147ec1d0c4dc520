#include "sim/scenario/lengths/lengths.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "tests/support/support.hpp"

namespace ringsim {
namespace {

LengthHistogram lengths_in(const std::string& text) {
  const test::Scratch scratch;
  return read_lengths(scratch.write("lengths.csv", text));
}

TEST(Lengths, EveryCommonFormGivesTheSameLengths) {
  for (const char* text : {
           "512\n2048\n16384\n",
           "\uFEFF512\r\n2048\r\n\r\n16384",
           "512\r2048\r16384\r",
           "512,2048,16384",
           "512; 2048; 16384;\n",
           "512\t2048\t16384\n",
           "  512  2048 16384\n",
           "[512, 2048, 16384]\n",
           "[\n  512,\n  2048,\n  16384\n]\n",
           "[512, 2048,\n 16384]\n",
           "length\n512\n0\n2K\n16_384\n",
           "Crawl of 2024, first shard\n\ndocument length\n\"512\"\n# a comment\n2048.0\n16384\n",
           "id,Length\n1,512\n2,2048\n3,16384\n,\n",
           "A title;;\nname;char_len;num_tokens\n\"a;b\";9;512\nc;9;2048\nd;9;16384\n",
           "n,length\n1,512\n2,2048\n3,16384\n",
           "filename,bytes,word_count,length\na,7,7,512\nb,7,7,2048\nc,7,7,16384\n",
           "Sizes in bytes and more\n\nid,n_tokens\n7,512\n8,2048\n3,16384\n",
           "#,length\n1,512\n2,2048\n3,16384\n",
           "# three document lengths\n512 2048 16384\n",
           "Lengths, one per line\n512\n2048\n16384\n",
           "id,turns,length\n7,3,2048\n8,2,512\n9,4,16384\n",
           "title,year,length\na,2001,2048\nb,1999,512\nc,2020,16384\n",
           "score,length\n0.5,2048\n0.25,512\n0.75,16384\n",
           "length,tokens\n9000,2048\n2000,512\n70000,16384\n",
           "text_length,len(input_ids)\n9000,2048\n2000,512\n70000,16384\n",
           ",length\n0,512\n1,2048\n2,16384\n",
       }) {
    const LengthHistogram read = lengths_in(text);
    EXPECT_THAT(read.lengths, testing::ElementsAre(512, 2048, 16384)) << text;
    EXPECT_THAT(read.counts, testing::Each(1)) << text;
  }
}

TEST(Lengths, AHistogramKeepsItsCounts) {
  for (const char* text : {
           "512\n2048\n512\n512\n",
           "length,count\n512,3\n2048,1\n",
           "Frequency;Tokens\r\n1;2048\r\n0;64\r\n3;512\r\n",
           "seqLen\tnum_docs\n512\t2\n2048\t1\n512\t1\n",
           "token_count,Number of documents,percent\n512,3,75\n2048,1,25\n",
           "```csv\nlength,#\n512,3\n2048,1\n```\n",
           "# length,count\n512,3\n2048,1\n",
           "# length count\n512 3\n2048 1\n",
           "| length | count |\n|---:|---|\n| 512 | 3 |\n| 2048 | 1 |\n",
           " length | count_star()\n--------+------\n 512 | 3\n 2048 | 1\n",
           "length,COUNT(id)\n512,3\n2048,1\n",
           "length,num_prompts\n512,3\n2048,1\n",
           "length n\n512 3\n2048 1\n",
           ",length,count,total_tokens,cumulative_count\n0,512,3,1536,3\n1,2048,1,2048,4\n",
       }) {
    const LengthHistogram read = lengths_in(text);
    EXPECT_THAT(read.lengths, testing::ElementsAre(512, 2048)) << text;
    EXPECT_THAT(read.counts, testing::ElementsAre(3, 1)) << text;
  }
  const LengthHistogram large = lengths_in("length,docs\n512,9e14\n131072,3\n");
  EXPECT_THAT(large.counts, testing::ElementsAre(900'000'000'000'000, 3));
  EXPECT_EQ(large.column, "length");
  EXPECT_EQ(large.count_column, "docs");
  EXPECT_EQ(lengths_in("token count\n512\n64\n").column, "token count");
}

TEST(Lengths, AnAmbiguousOrBrokenFileIsRefusedAtItsLine) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"512\n16,384\n7\n8\n", "lengths.csv:2: '16,384'"},
      {"16,384\n512\n7\n8\n", "lengths.csv:1: '16,384'"},
      {"4,096\n", "lengths.csv:1: '096' looks like part of a number"},
      {"1,512\n2,2048\n", "lengths.csv:1: '1,512' holds several values"},
      {"a,b\n1,512\n", "lengths.csv:2: '1,512' holds several values"},
      {"id,length\n1,16,384\n", "lengths.csv:2: more values than the header"},
      {"input_len,output_len\n1,2\n", "lengths.csv:1: several columns"},
      {"id,length\n1,512\n2,64\nTotal,576\n", "lengths.csv:4: this row sums up the others"},
      {"id,length\n1,\n2,\n", "lengths.csv:2: no length in this row"},
      {"id,length\n1,n/a\n2,64\n", "lengths.csv:2: 'n/a'"},
      {"id\n1\n2\n", "lengths.csv:1: the column is named 'id'"},
      {"id,char_len\n1,512\n", "lengths.csv:1: the column 'char_len' does not hold tokens"},
      {"lengthBytes,count\n512,2\n", "lengths.csv:1: the column 'lengthBytes' does not hold tokens"},
      {"id,chars_per_token\n1,4\n", "does not hold tokens"},
      {"word_length\n512\n", "lengths.csv:1: the column 'word_length' does not hold tokens"},
      {"length (chars)\n512\n64\n", "lengths.csv:2: the text above speaks of characters"},
      {"# in bytes\n512\n64\n", "lengths.csv:2: the text above speaks of bytes"},
      {"length,percent\n512,99.5\n64,0.5\n", "lengths.csv:1: the column 'percent' may say how often"},
      {"length,Anzahl\n64,90\n512,7\n", "lengths.csv:1: the column 'Anzahl' may say how often"},
      {"length,hits\n512,90\n8192,10\n1024,7\n", "the column 'hits' may say how often"},
      {"length,0\n512,90\n8192,10\n", "the column '0' may say how often"},
      {"length,cdf\n512,0.9\n8192,1\n", "the column 'cdf' may say how often"},
      {"tokens,len\n512,90\n8192,10\n", "several columns could hold the lengths"},
      {"length,total_tokens\n512,5120\n64,128\n", "several columns could hold the lengths"},
      {"512,1024,2048,4096,8192\n900,500,300,100,100\n", "holds several values"},
      {"1,512,2048,3,4\n2,512,2048,3,4\n3,600,2400,3,4\n", "holds several values"},
      {"char length\n512\n64\n", "lengths.csv:1: the column 'char length' does not hold tokens"},
      {"Word count\n512\n64\n", "does not hold tokens"},
      {"size in KB\n512\n64\n", "does not hold tokens"},
      {"tokens (thousands)\n2\n8\n", "does not hold tokens"},
      {"id,content_length\n1,512\n", "does not hold tokens"},
      {"id,len(text)\n1,512\n", "does not hold tokens"},
      {"id,log2_length\n1,9\n", "does not hold tokens"},
      {"id,length,unit\n1,512,tokens\n2,64,chars\n", "lengths.csv:3: this length is in characters"},
      {"length,count,docs\n512,1,2\n", "lengths.csv:1: several columns could hold the counts"},
      {"length,count,tokens\n512,2,1024\n", "lengths.csv:1: several columns could hold the lengths"},
      {"length,count\n512,\n64,2\n", "lengths.csv:2: no count in this row"},
      {"length,count\n512,0.9\n", "lengths.csv:2: '0.9'"},
      {"length,count\n512,90k\n", "lengths.csv:2: '90k' is not a count"},
      {"length,count\n512,9e14\n64,9e14\n", "lengths.csv:3: the counts add up to over"},
      {"[\n[512, 9],\n[2048, 1]\n]\n", "lists within a list"},
      {"length,count\n#DIV/0!,900\n64,2\n", "lengths.csv:2: '#DIV/0!'"},
      {"512\n-3\n", "lengths.csv:2: '-3'"},
      {"512\n1.024\n", "lengths.csv:2: '1.024'"},
      {"512\nNaN\n", "lengths.csv:2: 'NaN'"},
      {"512\n1e15\n", "lengths.csv:2: a length is over the limit"},
      {"length\n", "no lengths"},
      {"", "no lengths"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(test::input_error_of([&] { lengths_in(entry.first); }), testing::HasSubstr(entry.second));
  }
}

TEST(Lengths, ALongFileKeepsItsMeanAndItsRange) {
  std::string text;
  for (std::size_t length = 3 * max_lengths; length > 0; --length) text += std::to_string(length) + "\n";
  const auto [lengths, counts, column, count_column] = lengths_in(text + "1000000\n");
  EXPECT_LE(lengths.size(), max_counted_lengths);
  EXPECT_EQ(lengths.front(), 1);
  EXPECT_EQ(lengths.back(), 1'000'000);
  const double rows = 3 * max_lengths;
  EXPECT_EQ(std::reduce(counts.begin(), counts.end()), rows + 1);
  // Each mean is rounded to a whole token.
  EXPECT_NEAR(std::inner_product(lengths.begin(), lengths.end(), counts.begin(), 0.0), rows * (rows + 1) / 2 + 1e6,
              rows / 2);
}

}  // namespace
}  // namespace ringsim
