// The libraries in ../vendor, which the page loads as globals.
import type UPlot from "uplot";
import type { Idiomorph as Morph } from "idiomorph";

declare global {
  const Idiomorph: typeof Morph;
  const uPlot: typeof UPlot;
  type uPlot = UPlot;
  namespace uPlot {
    type AlignedData = UPlot.AlignedData;
    type Series = UPlot.Series;
  }
}
