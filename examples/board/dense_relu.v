// y = clamp((x W) >> 4, 0, 127), for 16 signed bytes in and 8 out.
//
// A byte of x goes in on each clock that has in_valid, and meets one multiplier
// for each output. After the last, the results come out on successive clocks.
module dense_relu (
    input wire clock,
    input wire reset,
    input wire in_valid,
    input wire signed [7:0] in_data,
    output wire out_valid,
    output wire [7:0] out_data,
    // The datapath's name, as a driver reads it from a register.
    input wire [4:0] id_address,
    output wire [7:0] id_letter
);
  localparam [8*32-1:0] ID = {"dense16x8-relu-int8-v1", 80'b0};
  assign id_letter = ID[8*(31-id_address)+:8];

  // The weights are part of the circuit: W[i, j] = (5 i + 3 j) mod 16 - 8.
  function automatic signed [7:0] weight(input [3:0] i, input [3:0] j);
    weight = $signed({4'b0, 4'd5 * i + 4'd3 * j}) - 8'sd8;
  endfunction

  reg [3:0] row;
  reg [3:0] results_left;
  reg signed [15:0] sums[0:7];

  integer j;
  always @(posedge clock)
    if (reset) begin
      row <= 0;
      results_left <= 0;
    end else if (in_valid) begin
      for (j = 0; j < 8; j = j + 1)
        sums[j] <= (row == 0 ? 16'sd0 : sums[j]) + in_data * weight(row, j[3:0]);
      row <= row + 1;
      if (row == 15) results_left <= 8;
    end else if (out_valid) begin
      for (j = 0; j < 7; j = j + 1) sums[j] <= sums[j+1];
      results_left <= results_left - 1;
    end

  wire signed [15:0] scaled = sums[0] >>> 4;
  assign out_valid = results_left != 0;
  assign out_data = scaled < 0 ? 0 : scaled > 127 ? 127 : scaled[7:0];
endmodule
