#include "sim/core/units.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/support/support.hpp"

namespace ringsim {
namespace {

using test::input_error_of;
using testing::HasSubstr;

TEST(Units, CountsAreReadAsMeant) {
  for (const char* text : {"16384", "16_384", "16k", "16 K", "16384.0"}) EXPECT_EQ(parse_count(text), 16384) << text;
  EXPECT_EQ(parse_count("1.5M"), 1572864);
}

TEST(Units, DoubtfulCountsAreRefused) {
  for (const char* text : {"", "-1", "1.5", "16,384", "16.000", "nan", "inf", "1e30", "99999999999999999999", "8x"}) {
    EXPECT_NE(input_error_of([&] { parse_count(text); }), "") << text;
  }
}

TEST(Units, GigabytesAreDecimalAndBitsAreAnEighth) {
  EXPECT_EQ(parse_bandwidth("50GB/s"), 50e9);
  for (const char* text : {"400Gb/s", "400 Gbps", "400gbps", "400 Gbit/s"}) EXPECT_EQ(parse_bandwidth(text), 50e9);
  EXPECT_EQ(parse_bytes("2GiB"), 2147483648.0);
  EXPECT_EQ(parse_flop_rate("800 TFLOPS"), 8e14);
  EXPECT_EQ(parse_seconds("2min"), 120);
}

TEST(Units, AMissingOrAmbiguousUnitIsRefused) {
  EXPECT_THAT(input_error_of([] { parse_bandwidth("400"); }), HasSubstr("400Gb/s"));
  EXPECT_THAT(input_error_of([] { parse_bandwidth("400gb/s"); }), HasSubstr("(bits)"));
  EXPECT_THAT(input_error_of([] { parse_bytes("80"); }), HasSubstr("96GB"));
  EXPECT_THAT(input_error_of([] { parse_seconds("60"); }), HasSubstr("60s"));
}

RC_GTEST_PROP(Units, ExactTextReadsBack, (std::uint32_t digits, std::uint8_t exponent)) {
  const double value = digits * std::pow(10.0, exponent % 24 - 14);
  RC_ASSERT(parse_bytes(exact_bytes(value)) == value);
  RC_ASSERT(parse_bandwidth(exact_bandwidth(value)) == value);
  RC_ASSERT(parse_seconds(exact_seconds(value)) == value);
  RC_ASSERT(parse_flop_rate(exact_flop_rate(value)) == value);
}

TEST(Units, LongTimesAreInMinutesHoursOrDays) {
  EXPECT_EQ(format_seconds(999), "999 s");
  EXPECT_EQ(format_seconds(1800), "30.0 min");
  EXPECT_EQ(format_seconds(7200), "2.00 h");
  EXPECT_EQ(format_seconds(3 * 86400), "3.00 days");
}

}  // namespace
}  // namespace ringsim
