"""What a trial's reports add up to: rates, the grid and the verdict. It knows no Django."""
