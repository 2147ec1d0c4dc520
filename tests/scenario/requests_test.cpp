#include <gmock/gmock.h>

#include "sim/scenario/requests/request_file.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

TEST(RequestFile, EveryCommonFormGivesTheSameRequests) {
  const std::vector<Request> expected{{0, 900, 40}, {1.5, 2048, 7}, {62, 30, 500}};
  for (
      const char* text : {
          "arrival_s,prompt_tokens,output_tokens\n0,900,40\n1.5,2048,7\n62,30,500\n",
          "Monday's prompts, outputs\r\n\r\nArrival (ms);Input "
          "Length;OUTPUT-LEN\r\n62100;30;500\r\n;;\r\n100;900;40\r\n1600;2K;7",
          "osl\tisl\tTime [s]\n40\t900\t10\n7\t2048.0\t11.5\n500\t30\t72\n",
          "arrival_s;prompt;output\n0;900;40\n1,5;2048;7\n62;30;500\n",
          "arrival,prompt,output\n0s,900,40\n1500ms,2048,7\n62 s,30,500\n",
          "arrived_at,num_prefill_tokens,num_decode_tokens\n0,900,40\n1.5,2048,7\n62,30,500\n",
          "TIMESTAMP,ContextTokens,GeneratedTokens\n2028-02-29 23:59:00.2500000,900,40\n2028-02-29 23:59:01.75,2048,7\n"
          "2028-03-01 00:00:02.25,30,500\n",
          "\"time\",\"prompt_len\",\"output_len\"\n2026-03-01T09:00:00Z,900,40\n2026-03-01T14:30:01.5+05:30,2048,7\n"
          "2026/3/1 1:01:02 -0800,30,500\n",
          "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n2,a,77,0,77,x\n5,a,900,40,940,x\n"
          "6.5,a,2048,7,2055,x\n67,a,30,500,530,x\n",
          "ts,prompt,prompt_length,prompt_tokens,completion_tokens\n1800000000000,\"a, b\",4,900,40\n"
          "1800000001500,c,1,2048,7\n1800000062000,d,1,30,500\n",
          R"({"timestamp": 0, "input_length": 900, "output_length": 40, "hash_ids": [0, 1]}
              {"timestamp": 1500, "input_length": 2048, "output_length": 7, "hash_ids": []}

              {"hash_ids": [2], "timestamp": 62000, "input_length": 30, "output_length": 500})",
          R"({"chat_id": 1, "timestamp": 0, "input_length": 900, "output_length": 40, "hash_ids": [0]}
              {"chat_id": 2, "timestamp": 1.5, "input_length": 2048, "output_length": 7, "hash_ids": [1]}
              {"chat_id": 3, "timestamp": 62, "input_length": 30, "output_length": 500, "hash_ids": [2]})",
          R"([{"created": 1800000000, "choices": [{"output_len": 1}], "usage": {"prompt_tokens": 900, "completion_tokens": 40}},
               {"created": 1800000001.5, "usage": {"prompt_tokens": 2048, "completion_tokens": 7, "cached_tokens": null}},
               {"created": 1800000062, "prompt": [5, 6], "usage": {"prompt_tokens": "30", "completion_tokens": 500}}])",
          R"({"date": "20260301-093000", "request_rate": Infinity, "total_input_tokens": 2978, "input_len": 9,
               "input_lens": [900, 2048, 30, 8], "output_lens": [40, 7, 500, 0], "itls": [[0.1], [], [0.2], []],
               "start_times": [7000.25, 7001.75, 7062.25, 0], "errors": ["", "", "", "lost"]})",
      }) {
    const RequestList read = read_requests(text, "r");
    EXPECT_EQ(read.requests, expected) << text;
    EXPECT_TRUE(read.has_arrivals) << text;
  }
}

TEST(RequestFile, WithoutTimesKeepsItsOrderAndATokenToPrefill) {
  const RequestList read = read_requests("prompt,output,cached_tokens\n90,4,64\n20,7,\n30,5,30\n", "r");
  EXPECT_EQ(read.requests, (std::vector<Request>{{0, 90, 4, 64}, {0, 20, 7, 0}, {0, 30, 5, 29}}));
  EXPECT_FALSE(read.has_arrivals);
}

TEST(RequestFile, RefusesWhatIsInDoubt) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, const char*>>{
           {"", "r: no header"},
           {"0,900,40\n", "r: no header"},
           {"prompt_chars,output_chars\n9,4\n", "r: no header"},
           {"prompt,output\n9,0\n", "r: no request"},
           {"timestamp,prompt,output\n0,9,4\n1500,9,4\n", "r: 'timestamp' has no unit"},
           {"timestamps,prompt,output\n0,9,4\n1500,9,4\n", "r: 'timestamps' has no unit"},
           {"arrivals,prompt,output\n0,9,4\n1500,9,4\n", "r: 'arrivals' has no unit"},
           {"time_ms,prompt,output\n800,9,4\n300,9,4\n", "how long each request took"},
           {"arrival_s,prompt,output\n0,9,4\n1800000000,9,4\n", "over a year"},
           {"arrival_s,arrival_ms,prompt,output\n0,0,9,4\n", "keep one"},
           {"time,prompt,output\n01/02/2026 09:30:00,9,4\n", "r:2: '01/02/2026 09:30:00' is not a time"},
           {"time,prompt,output\n2026-02-01 09:30,9,4\n", "with seconds"},
           {"time,prompt,output\n2026-02-30 09:30:00,9,4\n", "is not a time"},
           {"time,prompt,output\n2026-02-01 09:30:00 PM,9,4\n", "is not a time"},
           {"time,prompt,output\n2026-02-01 09:30:00,9,4\n2026-02-01 09:30:00Z,9,4\n", "r:3: "},
           {"arrival_s,prompt,output\n# a comment\n#REF!,9,4\n1,9,4\n", "r:3: '#REF!'"},
           {"arrival_s,prompt,output\n,9,4\n", "r:2: no arrival_s"},
           {"prompt,output\n9,4\n\"1,024\",4\n", "r:3: prompt: '1,024'"},
           {"prompt,output\n1,024,4\n", "r:2: 3 cells"},
           {"prompt,output\n9,-4\n", "r:2: output: "},
           {"prompt,output\n9\n", "r:2: no output"},
           {"prompt,output,cached\n9,4,10\n", "must include them"},
           {"prompt,output,count\n9,4,10\n", "one row for each request"},
           {"id,prompt,output\n1,9,4\nTotal,9,4\n", "r:3: this row sums"},
           {R"({"input_tokens": 3, "cache_read_input_tokens": 900, "output_tokens": 4})", "each whole prompt"},
           {R"({"prompt": "Hello", "output_tokens": 4})", "prompt: 'Hello'"},
           {"{\"isl\": 9, \"osl\": 4}\n{\"isl\": 9, \"os", "r:2: not valid JSON"},
           {"{\"isl\": 9, \"osl\": 4}\n{\"isl\": 9}", "r:2: each request needs its output_tokens"},
           {"{\"isl\": 9, \"osl\": 4}\n{\"isl\": 9, \"osl\": 4, \"arrival_s\": 1}", "r:2: this request does not give"},
           {R"({"input_lens": [9, 9], "output_lens": [4]})", "output_lens has 1 values"},
           {R"({"input_len": 9, "output_len": 4, "total_input_tokens": 900})", "--save-detailed"},
           {"prompt,output" + std::string(max_requests + 1000, '\n'), "over the limit of 10,000,000"},
       }) {
    EXPECT_THAT(test::input_error_of([&] { read_requests(text, "r"); }), testing::HasSubstr(message))
        << text.substr(0, 200);
  }
}

TEST(RequestFile, ATraceMayLoseOnlyAFewFailedRequests) {
  std::string rows;
  for (int row = 0; row < 11; ++row) rows += "1,9,0\n";
  for (int row = 0; row < 200; ++row) rows += "2,9,4\n";
  const std::string trace = "arrival_s,prompt,output\n" + rows;
  EXPECT_THAT(test::input_error_of([&] { read_requests(trace, "r"); }), testing::HasSubstr("11 of 211"));
  EXPECT_EQ(read_requests("user,prompt,output\n" + rows, "r").requests.size(), 200U);
  for (int row = 0; row < 10; ++row) rows += "3,9,4\n";
  EXPECT_EQ(read_requests("arrival_s,prompt,output\n" + rows, "r").requests.size(), 210U);
}

}  // namespace
}  // namespace ringsim
