"""Model-written questions, by a writer who saw the tables but not the prompts. Tune nothing on them."""

from benchmarks.tables.data import Question

QUESTIONS: list[Question] = [
    # Filtering
    (
        "vehicles.csv",
        "How many of the Japanese cars weigh less than 2000 lbs?",
        lambda t: ((t.region == "Japan") & (t.weight < 2000)).sum(),
    ),
    ("vehicles.csv", "heaviest model from europe?", lambda t: t.model[t[t.region == "Europe"].weight.idxmax()]),
    (
        "vehicles.csv",
        "Give me the average horsepower of the six-cylinder cars.",
        lambda t: t[t.cylinders == 6].power.mean(),
    ),
    ("shares.csv", "What's the lowest price IBM ever hit in this file?", lambda t: t[t.symbol == "IBM"].price.min()),
    (
        "shares.csv",
        "count rows where symbol is GOOG and price is over 500",
        lambda t: ((t.symbol == "GOOG") & (t.price > 500)).sum(),
    ),
    (
        "airfields.csv",
        "I'm planning a flying trip around Oregon. How many airports does this list have there?",
        lambda t: (t.state == "OR").sum(),
    ),
    ("airfields.csv", "Which city is the airport with code BTV in?", lambda t: t[t.iata == "BTV"].city.item()),
    (
        "energy.csv",
        "Add up all the nuclear output for me, please.",
        lambda t: t[t.source == "Nuclear Energy"].output.sum(),
    ),
    (
        "weather.csv",
        "how many days had wind above 5 and also some precipitation",
        lambda t: ((t.wind > 5) & (t.precipitation > 0)).sum(),
    ),
    (
        "weather.csv",
        "Just curious, what's the highest temperature reached on a day marked as snow?",
        lambda t: t[t.weather == "snow"].temp_max.max(),
    ),
    # Grouping
    (
        "vehicles.csv",
        "Which region's cars get the best gas mileage on average?",
        lambda t: t.groupby("region").economy.mean().idxmax(),
    ),
    ("vehicles.csv", "most common number of cylinders", lambda t: t.cylinders.value_counts().idxmax()),
    (
        "shares.csv",
        "Compare the stocks by their average price and tell me which ticker is cheapest.",
        lambda t: t.groupby("symbol").price.mean().idxmin(),
    ),
    (
        "shares.csv",
        "One of these symbols has fewer records than the others. Which one?",
        lambda t: t.symbol.value_counts().idxmin(),
    ),
    ("airfields.csv", "Which state comes second for number of airfields?", lambda t: t.state.value_counts().index[1]),
    ("airfields.csv", "how many states have more than 100 airports", lambda t: (t.state.value_counts() > 100).sum()),
    ("energy.csv", "Which source produced the least overall?", lambda t: t.groupby("source").output.sum().idxmin()),
    (
        "energy.csv",
        "Work out the mean output per source and give me just the biggest of those figures.",
        lambda t: t.groupby("source").output.mean().max(),
    ),
    (
        "weather.csv",
        "What type of weather is the windiest, on average?",
        lambda t: t.groupby("weather").wind.mean().idxmax(),
    ),
    (
        "weather.csv",
        "Group the days by weather. How many days are in the smallest group?",
        lambda t: t.weather.value_counts().min(),
    ),
    # Dates
    ("vehicles.csv", "How many cars came out before 1975?", lambda t: (t.launch_date.dt.year < 1975).sum()),
    ("vehicles.csv", "year with the most launches", lambda t: t.launch_date.dt.year.value_counts().idxmax()),
    (
        "shares.csv",
        "What was AAPL trading at in June 2007?",
        lambda t: t[(t.symbol == "AAPL") & (t.date == "2007-06-01")].price.item(),
    ),
    (
        "shares.csv",
        "avg AMZN price during 2009",
        lambda t: t[(t.symbol == "AMZN") & (t.date.dt.year == 2009)].price.mean(),
    ),
    (
        "shares.csv",
        "Show me the most recent price you have for MSFT.",
        lambda t: t[t.symbol == "MSFT"].sort_values("date").price.iloc[-1],
    ),
    (
        "energy.csv",
        "In what year did generation from fossil fuels peak?",
        lambda t: t.date[t[t.source == "Fossil Fuels"].output.idxmax()].year,
    ),
    (
        "energy.csv",
        "I need the total renewables output from 2010 through 2014, both years included.",
        lambda t: t[(t.source == "Renewables") & t.date.dt.year.between(2010, 2014)].output.sum(),
    ),
    (
        "energy.csv",
        "How much was generated in 2016, all sources combined?",
        lambda t: t[t.date.dt.year == 2016].output.sum(),
    ),
    (
        "weather.csv",
        "total precipitation for march 2014",
        lambda t: t[(t.date.dt.year == 2014) & (t.date.dt.month == 3)].precipitation.sum(),
    ),
    (
        "weather.csv",
        "It feels like it's never nice on my day off. How many Sundays had fog as the weather?",
        lambda t: ((t.date.dt.dayofweek == 6) & (t.weather == "fog")).sum(),
    ),
    # Missing values
    ("vehicles.csv", "How many cars have no fuel economy figure?", lambda t: t.economy.isna().sum()),
    (
        "vehicles.csv",
        "I want to drop every row that has a blank anywhere in it. How many rows would I have left?",
        lambda t: len(t.dropna()),
    ),
    ("vehicles.csv", "which column has the most missing values", lambda t: t.isna().sum().idxmax()),
    (
        "vehicles.csv",
        "Find the average weight of the vehicles whose power is missing.",
        lambda t: t[t.power.isna()].weight.mean(),
    ),
    (
        "vehicles.csv",
        "Of the cars where economy wasn't recorded, which model is the lightest?",
        lambda t: t.model[t[t.economy.isna()].weight.idxmin()],
    ),
    (
        "vehicles.csv",
        "If the blanks in power are treated as zero, what does its mean come to?",
        lambda t: t.power.fillna(0).mean(),
    ),
    ("airfields.csv", "number of airports with the city filled in", lambda t: t.city.notna().sum()),
    (
        "airfields.csv",
        "Some of the entries don't seem to have a state. How many of those are in the USA?",
        lambda t: (t.state.isna() & (t.country == "USA")).sum(),
    ),
    ("airfields.csv", "Count the empty cells in the whole file.", lambda t: t.isna().sum().sum()),
    (
        "airfields.csv",
        "What's the IATA code of the northernmost airfield that has no city listed?",
        lambda t: t.iata[t[t.city.isna()].latitude.idxmax()],
    ),
]

CHINESE_AND_JAPANESE: list[Question] = [
    ("vehicles.csv", "马力超过150的车有多少辆？", lambda t: (t.power > 150).sum()),
    ("vehicles.csv", "帮我数一下 power 这一列有几个空值", lambda t: t.power.isna().sum()),
    (
        "shares.csv",
        "我想知道 IBM 在2005年的平均股价是多少。",
        lambda t: t[(t.symbol == "IBM") & (t.date.dt.year == 2005)].price.mean(),
    ),
    ("airfields.csv", "哪个州的机场最多？", lambda t: t.state.value_counts().idxmax()),
    ("energy.csv", "Renewables 的 output 最高是多少", lambda t: t[t.source == "Renewables"].output.max()),
    ("weather.csv", "请问哪一年的总降水量最大？", lambda t: t.groupby(t.date.dt.year).precipitation.sum().idxmax()),
    (
        "vehicles.csv",
        "平均重量がいちばん軽い region はどこですか？",
        lambda t: t.groupby("region").weight.mean().idxmin(),
    ),
    (
        "shares.csv",
        "2008年の GOOG の最安値を教えて",
        lambda t: t[(t.symbol == "GOOG") & (t.date.dt.year == 2008)].price.min(),
    ),
    ("airfields.csv", "state が空欄になっている行は何件ありますか？", lambda t: t.state.isna().sum()),
    ("airfields.csv", "緯度が60度より北にある空港の数を数えてください。", lambda t: (t.latitude > 60).sum()),
    ("energy.csv", "発電量の合計が最も多い電源はどれ？", lambda t: t.groupby("source").output.sum().idxmax()),
    (
        "weather.csv",
        "ちょっと気になったんですが、2015年に晴れの日は何日ありましたか？",
        lambda t: ((t.date.dt.year == 2015) & (t.weather == "sun")).sum(),
    ),
]
