"""What `rparity mixture` computes, prints and writes."""
