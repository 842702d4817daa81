@fn main {}
